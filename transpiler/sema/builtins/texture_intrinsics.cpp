// What the library's textures need of the compiler.
#include "transpiler/ir/images.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/promotion.hpp"

namespace clary::sema {
namespace {

/// The plain form is for hosts that pass only buffers.
Value image_test(Frame& frame, const Call& call) {
    const bool may_have = frame.tuned() && call.args[0].is(Value::Kind::Array);
    return strong(may_have ? ir::has_image(array_parts(call.args[0]).base) : ir::truth(false));
}

Value image_channels(Frame& frame, const Call& call) {
    ir::Exprs operands{array_parts(call.args[0]).base};
    for (const Value& coordinate : call.args[1].parts)
        operands.push_back(convert(frame, coordinate, ir::float32));
    const ExprPtr texel = frame.share(ir::image_read(std::move(operands)), "texel");
    Value channels = compound(Value::Kind::Tuple, {});
    for (int lane = 0; lane < texel->type.lanes; ++lane)
        channels.parts.push_back(strong(ir::lane(texel, lane)));
    return channels;
}

Value refuse_value(Frame& frame, const Call& call) {
    frame.expected(call.args[0].text, call.args[1], call.args[2].text);
}

constexpr Intrinsic texture_rows[] = {
    {"library.has_image", 1, 1, image_test},
    {"library.read_image", 2, 2, image_channels},
    {"library.refuse", 3, 3, refuse_value},
};

}  // namespace

std::span<const Intrinsic> texture_intrinsics() {
    return texture_rows;
}

}  // namespace clary::sema
