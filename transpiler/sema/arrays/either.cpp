#include "transpiler/sema/arrays/either.hpp"

namespace clary::sema {
namespace {

Value either_element(Frame& frame, std::span<const Value> operands, const Index& index) {
    const ExprPtr& is_view = operands[0].expr;
    Value element = element_at(frame, guarded(frame, operands[1], is_view), index);
    const ir::Exprs others =
        leaves_of(element_at(frame, guarded(frame, operands[2], ir::negation(is_view)), index));
    std::size_t next = 0;
    for_each_leaf(element, [&](Value& leaf, const std::string&) {
        leaf = strong(ir::select(is_view, leaf.expr, others[next++]));
    });
    return element;
}

}  // namespace

Value make_either(const Shape& shape, const Either& sides) {
    static const auto rule =
        std::make_shared<const ElementRule>(ElementRule{.element = either_element, .is_elementwise = true});
    const Value& present = sides.view.is_array() ? sides.view : sides.own;
    Value either{.kind = Value::Kind::Computed,
                 .rank = static_cast<int>(shape.size()),
                 .parts = shape,
                 .type = present.type,
                 .is_either = true,
                 .rule = rule};
    either.parts.insert(either.parts.end(), {strong(sides.is_view), sides.view, sides.own});
    return either;
}

Either sides_of(Frame& frame, const Value& either) {
    const std::span<const Value> operands = operands_of(either);
    const auto side = [&](const Value& array, const ExprPtr& is_it) {
        ArrayParts parts = array_parts(array);
        parts.shape = shape_of(either);
        return guarded(frame, with_parts(array, parts), is_it);
    };
    return {operands[0].expr, side(operands[1], operands[0].expr),
            side(operands[2], ir::negation(operands[0].expr))};
}

}  // namespace clary::sema
