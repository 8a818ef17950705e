// Just enough of C's lexical rules to find includes, signatures and arrays.
#pragma once

#include <string>
#include <string_view>

namespace clary::runtime {

/// The text with each comment turned into spaces, line ends and all. Positions stay the same.
std::string blank_comments(std::string_view text);

/// Takes the first line off `text`, with its continuations, and returns it without its end.
std::string_view take_line(std::string_view& text);

/// Takes the first name, number, literal or punctuation mark off `text`, which has no comments. Returns
/// nothing at the end.
std::string_view take_token(std::string_view& text);

std::string_view without_byte_order_mark(std::string_view text);

}  // namespace clary::runtime
