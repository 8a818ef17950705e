// What the transpiler throws for code that is outside the language.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace clary::base {

/// A stretch of one line of Python.
struct Place {
    std::string filename;
    std::string function;
    int line = 0;
    int column = 0;  ///< In bytes of UTF-8.
    int end_column = 0;
    std::string source;  ///< The line's text.
};

struct Diagnostic {
    std::string kind;  ///< A stable name, such as "unknown-name".
    Place place;
    std::string cause;
    std::string way_out;
    std::vector<Place> calls;  ///< The calls that led here, innermost first.
};

/// The file and line, the line with a caret, the cause, the way out and the chain of calls.
std::string render(const Diagnostic& diagnostic);

class CompileError : public std::runtime_error {
public:
    explicit CompileError(Diagnostic found)
        : std::runtime_error(render(found)), diagnostic(std::move(found)) {}

    Diagnostic diagnostic;
};

}  // namespace clary::base
