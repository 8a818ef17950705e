#include "transpiler/sema/values/vectors.hpp"

#include <fmt/format.h>

#include "transpiler/ir/fold.hpp"
#include "transpiler/sema/values/memory.hpp"
#include "transpiler/sema/values/notes.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {

std::string swizzle_lanes(Frame& frame, const Type& vector, const std::string& attribute) {
    std::string lanes;
    const int half = (vector.lanes + 1) / 2;
    const bool halves = attribute == "lo" || attribute == "hi",
               alternate = attribute == "even" || attribute == "odd";
    if (halves || alternate) {
        const int second = attribute == "hi" || attribute == "odd" ? 1 : 0;
        for (int index = 0; index < half; ++index)
            lanes += ir::lane_digits[halves ? second * half + index : 2 * index + second];
    } else {
        const bool numbered = attribute.starts_with('s') || attribute.starts_with('S');
        for (const char letter : attribute.substr(numbered ? 1 : 0)) {
            const std::size_t lane = numbered ? ir::lane_digits.find(static_cast<char>(letter | 0x20))
                                              : std::string_view("xyzw").find(letter);
            lanes += lane < ir::lane_digits.size() ? ir::lane_digits[lane] : '?';
        }
    }
    const std::size_t count = lanes.size();
    const bool valid = vector.is_vector() && ((count >= 1 && count <= 4) || count == 8 || count == 16) &&
                       lanes.find_first_not_of(ir::lane_digits.substr(0, vector.lanes)) == std::string::npos;
    if (!valid) {
        frame.fail(problem::unknown_attribute, ir::describe(vector), attribute,
                   vector.is_vector() ? "Name lanes that it has, as in .x, .xy or .s01."
                                      : "Only vectors and records have members.");
    }
    note_lanes(frame, vector, attribute, lanes);
    return lanes;
}

Value make_vector(Frame& frame, const Type& type, const std::vector<Value>& parts) {
    if (parts.size() == 1) return convert_to_named(frame, parts[0], type);
    ir::Exprs converted;
    int lanes = 0;
    for (const Value& part : parts) {
        converted.push_back(
            convert(frame, part, type.with_lanes(part.is_vector() ? part.expr->type.lanes : 1)));
        lanes += converted.back()->type.lanes;
    }
    if (lanes != type.lanes)
        frame.fail(problem::bad_call, ir::describe(type),
                   fmt::format("takes {} components, and {} were given", type.lanes, lanes));
    return strong(ir::construct(type, std::move(converted)));
}

Value with_lanes(Frame& frame, const Value& vector, const std::string& lanes, const Value& value) {
    const Type& type = vector.expr->type;
    ExprPtr replacement = convert(frame, value, type.with_lanes(static_cast<int>(lanes.size())));
    if (lanes.size() > 1) replacement = frame.share(replacement);
    const ExprPtr old = frame.share(vector.expr);
    ir::Exprs parts;
    for (int index = 0; index < type.lanes; ++index) {
        const std::size_t position = lanes.rfind(ir::lane_digits[index]);
        parts.push_back(position == std::string::npos ? ir::lane(old, index)
                                                      : ir::lane(replacement, static_cast<int>(position)));
    }
    return strong(ir::construct(type, std::move(parts)));
}

Value with_lane_at(Frame& frame, const Value& vector, const Value& index, const Value& value,
                   const std::string& name) {
    const Type& type = vector.expr->type;
    const ExprPtr position =
        frame.share(checked_index(frame, index, ir::index_constant(type.lanes), true, name).first);
    const ExprPtr replacement = frame.share(convert(frame, value, type.with_lanes(1))),
                  old = frame.share(vector.expr);
    ir::Exprs parts;
    for (int lane = 0; lane < type.lanes; ++lane) {
        parts.push_back(ir::select(ir::binary(Op::Equal, position, ir::index_constant(lane)), replacement,
                                   ir::lane(old, lane)));
    }
    return strong(ir::construct(type, std::move(parts)));
}

Value lanes_as_tuple(Frame& frame, const Value& vector) {
    const ExprPtr shared = frame.share(vector.expr, "vector");
    Value tuple = compound(Value::Kind::Tuple, {});
    for (int index = 0; index < shared->type.lanes; ++index)
        tuple.parts.push_back(strong(ir::lane(shared, index)));
    return tuple;
}

}  // namespace clary::sema
