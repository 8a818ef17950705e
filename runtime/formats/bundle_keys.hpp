// The words of a bundle's index. They are the file format, so they stay when the C++ names change.
#pragma once

#include <initializer_list>
#include <tuple>
#include <utility>

#include "runtime/formats/image.hpp"

namespace clary::runtime {

/// A key that came after version 1 is not required: where it is missing, the member keeps its default.
template <typename Owner, typename Member>
struct Key {
    const char* name;
    Member Owner::*member;
    bool is_required = true;
};
template <typename Owner, typename Member, typename... Rest>
Key(const char*, Member Owner::*, Rest...) -> Key<Owner, Member>;

template <typename Structure>
inline constexpr auto stored_keys = nullptr;

template <typename Enumeration>
using Names = std::initializer_list<std::pair<Enumeration, const char*>>;
template <typename Enumeration>
inline constexpr Names<Enumeration> stored_names{};

template <>
inline constexpr auto stored_keys<Image> = std::tuple{
    Key{"format", &Image::format},   Key{"hand_written", &Image::hand_written},
    Key{"options", &Image::options}, Key{"compiler", &Image::compiler},
    Key{"device", &Image::device},   Key{"platform", &Image::platform},
    Key{"driver", &Image::driver},
};

template <>
inline constexpr auto stored_keys<manifest::Program> = std::tuple{
    Key{"kernels", &manifest::Program::kernels},
    Key{"build_options", &manifest::Program::build_options},
};

template <>
inline constexpr auto stored_keys<manifest::Kernel> = std::tuple{
    Key{"name", &manifest::Kernel::name},
    Key{"parameters", &manifest::Kernel::parameters},
    Key{"cooperative", &manifest::Kernel::cooperative},
    Key{"prints", &manifest::Kernel::prints},
    Key{"flat", &manifest::Kernel::one_dimensional},
    Key{"grid_rank", &manifest::Kernel::grid_rank, false},
    Key{"local_bytes", &manifest::Kernel::local_bytes},
    Key{"private_bytes", &manifest::Kernel::private_bytes},
    Key{"variants", &manifest::Kernel::variants},
    Key{"sites", &manifest::Kernel::sites},
    Key{"assumptions", &manifest::Kernel::assumptions, false},
    Key{"stencil", &manifest::Kernel::stencil, false},
};

template <>
inline constexpr auto stored_keys<manifest::Stencil> = std::tuple{
    Key{"nodes", &manifest::Stencil::nodes},
    Key{"steps", &manifest::Stencil::steps},
    Key{"views", &manifest::Stencil::views},
    Key{"definitions", &manifest::Stencil::definitions},
    Key{"reproducible", &manifest::Stencil::is_reproducible},
    Key{"inexact_function", &manifest::Stencil::inexact_function},
    Key{"refusal", &manifest::Stencil::refusal},
};

template <>
inline constexpr auto stored_keys<manifest::Node> = std::tuple{
    Key{"op", &manifest::Node::op},
    Key{"value", &manifest::Node::value},
    Key{"operands", &manifest::Node::operands},
    Key{"scalar", &manifest::Node::scalar},
    Key{"type", &manifest::Node::type},
    Key{"code", &manifest::Node::code},
    Key{"extra_cost", &manifest::Node::extra_cost, false},
};

template <>
inline constexpr auto stored_keys<manifest::ViewSteps> = std::tuple{
    Key{"offset", &manifest::ViewSteps::offset},
    Key{"extents", &manifest::ViewSteps::extents},
    Key{"strides", &manifest::ViewSteps::strides},
};

template <>
inline constexpr auto stored_keys<manifest::Window> = std::tuple{
    Key{"axis", &manifest::Window::axis},
    Key{"start", &manifest::Window::start},
    Key{"stop", &manifest::Window::stop},
    Key{"unit", &manifest::Window::unit},
};

template <>
inline constexpr auto stored_keys<manifest::Assumption> = std::tuple{
    Key{"number", &manifest::Assumption::number},
    Key{"low", &manifest::Assumption::low},
    Key{"high", &manifest::Assumption::high},
    Key{"needed", &manifest::Assumption::is_needed},
};

template <>
inline constexpr auto stored_keys<manifest::Parameter> = std::tuple{
    Key{"name", &manifest::Parameter::name},
    Key{"kind", &manifest::Parameter::kind},
    Key{"element", &manifest::Parameter::element},
    Key{"space", &manifest::Parameter::space},
    Key{"rank", &manifest::Parameter::rank},
    Key{"reads", &manifest::Parameter::reads},
    Key{"writes", &manifest::Parameter::writes},
    Key{"captured", &manifest::Parameter::captured},
    Key{"sampling", &manifest::Parameter::sampling, false},
    Key{"texels", &manifest::Parameter::texels, false},
};

template <>
inline constexpr auto stored_keys<manifest::Sampling> = std::tuple{
    Key{"filter", &manifest::Sampling::filter},
    Key{"border", &manifest::Sampling::border},
};

template <>
inline constexpr auto stored_keys<manifest::Element> = std::tuple{
    Key{"scalar", &manifest::Element::scalar},
    Key{"lanes", &manifest::Element::lanes},
    Key{"fields", &manifest::Element::fields},
    Key{"record_size", &manifest::Element::record_size},
};

template <>
inline constexpr auto stored_keys<manifest::Field> = std::tuple{
    Key{"name", &manifest::Field::name},
    Key{"element", &manifest::Field::element},
    Key{"offset", &manifest::Field::offset},
    Key{"count", &manifest::Field::count},
};

template <>
inline constexpr auto stored_keys<manifest::Variant> = std::tuple{
    Key{"entry", &manifest::Variant::entry},
    Key{"schedule", &manifest::Variant::schedule},
    Key{"steps", &manifest::Variant::steps},
    Key{"precondition", &manifest::Variant::precondition},
    Key{"slots", &manifest::Variant::slots},
    Key{"items", &manifest::Variant::items},
    Key{"group", &manifest::Variant::group},
    Key{"axes", &manifest::Variant::axes},
    Key{"needs_group", &manifest::Variant::needs_group, false},
    Key{"window", &manifest::Variant::window, false},
};

template <>
inline constexpr auto stored_keys<manifest::Step> = std::tuple{
    Key{"op", &manifest::Step::op},
    Key{"a", &manifest::Step::a},
    Key{"b", &manifest::Step::b},
    Key{"function", &manifest::Step::function, false},
};

template <>
inline constexpr auto stored_keys<manifest::Slot> = std::tuple{
    Key{"kind", &manifest::Slot::kind},
    Key{"index", &manifest::Slot::index},
};

template <>
inline constexpr auto stored_keys<manifest::FaultSite> = std::tuple{
    Key{"kind", &manifest::FaultSite::kind},
    Key{"filename", &manifest::FaultSite::filename},
    Key{"line", &manifest::FaultSite::line},
    Key{"source", &manifest::FaultSite::source},
    Key{"message", &manifest::FaultSite::message},
    Key{"unsigned", &manifest::FaultSite::is_unsigned, false},
    Key{"exception", &manifest::FaultSite::exception, false},
};

template <>
inline constexpr Names<ImageFormat> stored_names<ImageFormat> = {
    {ImageFormat::Source, "source"}, {ImageFormat::Driver, "driver"}, {ImageFormat::Spir, "spir"},
    {ImageFormat::SpirV, "spirv"},   {ImageFormat::Ptx, "ptx"},       {ImageFormat::Vendor, "vendor"},
};

template <>
inline constexpr Names<manifest::Scalar> stored_names<manifest::Scalar> = {
    {manifest::Scalar::Bool, "bool"},           {manifest::Scalar::Int8, "int8"},
    {manifest::Scalar::Int16, "int16"},         {manifest::Scalar::Int32, "int32"},
    {manifest::Scalar::Int64, "int64"},         {manifest::Scalar::UInt8, "uint8"},
    {manifest::Scalar::UInt16, "uint16"},       {manifest::Scalar::UInt32, "uint32"},
    {manifest::Scalar::UInt64, "uint64"},       {manifest::Scalar::Float16, "float16"},
    {manifest::Scalar::Float32, "float32"},     {manifest::Scalar::Float64, "float64"},
    {manifest::Scalar::Complex64, "complex64"}, {manifest::Scalar::Complex128, "complex128"},
};

template <>
inline constexpr Names<manifest::Space> stored_names<manifest::Space> = {
    {manifest::Space::Private, "private"},
    {manifest::Space::Global, "global"},
    {manifest::Space::Constant, "constant"},
    {manifest::Space::Local, "local"},
};

template <>
inline constexpr Names<manifest::ParameterKind> stored_names<manifest::ParameterKind> = {
    {manifest::ParameterKind::Value, "value"},
    {manifest::ParameterKind::Pointer, "pointer"},
    {manifest::ParameterKind::Array, "array"},
};

template <>
inline constexpr Names<manifest::SlotKind> stored_names<manifest::SlotKind> = {
    {manifest::SlotKind::Memory, "memory"},
    {manifest::SlotKind::Value, "value"},
    {manifest::SlotKind::Step, "step"},
    {manifest::SlotKind::FaultRecord, "fault_record"},
    {manifest::SlotKind::FaultToken, "fault_token"},
    {manifest::SlotKind::Scratch, "scratch"},
    {manifest::SlotKind::Image, "image"},
    {manifest::SlotKind::ChannelImage, "channel_image"},
};

template <>
inline constexpr Names<manifest::Filter> stored_names<manifest::Filter> = {
    {manifest::Filter::Nearest, "nearest"},
    {manifest::Filter::Linear, "linear"},
};

template <>
inline constexpr Names<manifest::Border> stored_names<manifest::Border> = {
    {manifest::Border::Clamp, "clamp"},
    {manifest::Border::Zero, "zero"},
    {manifest::Border::Wrap, "wrap"},
    {manifest::Border::Mirror, "mirror"},
};

template <>
inline constexpr Names<manifest::Texels> stored_names<manifest::Texels> = {
    {manifest::Texels::Unknown, "unknown"},
    {manifest::Texels::Float, "float"},
    {manifest::Texels::Signed, "signed"},
    {manifest::Texels::Unsigned, "unsigned"},
};

template <>
inline constexpr Names<manifest::FaultKind> stored_names<manifest::FaultKind> = {
    {manifest::FaultKind::Index, "index"},
    {manifest::FaultKind::ZeroDivision, "zero_division"},
    {manifest::FaultKind::Value, "value"},
    {manifest::FaultKind::Assertion, "assertion"},
    {manifest::FaultKind::UnboundLocal, "unbound_local"},
};

template <>
inline constexpr Names<manifest::StepOp> stored_names<manifest::StepOp> = {
    {manifest::StepOp::Constant, "constant"},
    {manifest::StepOp::GridSize, "grid_size"},
    {manifest::StepOp::GroupSize, "group_size"},
    {manifest::StepOp::GridRank, "grid_rank"},
    {manifest::StepOp::Argument, "argument"},
    {manifest::StepOp::RealArgument, "real_argument"},
    {manifest::StepOp::Extent, "extent"},
    {manifest::StepOp::Stride, "stride"},
    {manifest::StepOp::Offset, "offset"},
    {manifest::StepOp::Disjoint, "disjoint"},
    {manifest::StepOp::ComputeUnits, "compute_units"},
    {manifest::StepOp::Layout, "layout"},
    {manifest::StepOp::Add, "add"},
    {manifest::StepOp::Subtract, "subtract"},
    {manifest::StepOp::Multiply, "multiply"},
    {manifest::StepOp::FloorDivide, "floor_divide"},
    {manifest::StepOp::Minimum, "minimum"},
    {manifest::StepOp::Maximum, "maximum"},
    {manifest::StepOp::LessEqual, "less_equal"},
    {manifest::StepOp::Function, "function"},
};

template <>
inline constexpr Names<manifest::NodeOp> stored_names<manifest::NodeOp> = {
    {manifest::NodeOp::Opaque, "opaque"},
    {manifest::NodeOp::Constant, "constant"},
    {manifest::NodeOp::Id, "id"},
    {manifest::NodeOp::Number, "number"},
    {manifest::NodeOp::Value, "value"},
    {manifest::NodeOp::Convert, "convert"},
    {manifest::NodeOp::Add, "add"},
    {manifest::NodeOp::Subtract, "subtract"},
    {manifest::NodeOp::Multiply, "multiply"},
    {manifest::NodeOp::Divide, "divide"},
    {manifest::NodeOp::Remainder, "remainder"},
    {manifest::NodeOp::FloorDivide, "floor_divide"},
    {manifest::NodeOp::Modulo, "modulo"},
    {manifest::NodeOp::BitAnd, "bit_and"},
    {manifest::NodeOp::Minimum, "minimum"},
    {manifest::NodeOp::Maximum, "maximum"},
    {manifest::NodeOp::Less, "less"},
    {manifest::NodeOp::Equal, "equal"},
    {manifest::NodeOp::Not, "not"},
    {manifest::NodeOp::And, "and"},
    {manifest::NodeOp::Or, "or"},
    {manifest::NodeOp::Select, "select"},
    {manifest::NodeOp::Load, "load"},
    {manifest::NodeOp::Store, "store"},
    {manifest::NodeOp::Fault, "fault"},
};

}  // namespace clary::runtime
