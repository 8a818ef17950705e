// Reads the records of `clary._request` into a transpiler::Request, and binds what can be made from one.
#include <fmt/format.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <unordered_map>

#include "python/bindings/dtype.hpp"
#include "python/bindings/export_tree.hpp"
#include "python/bindings/interpreter.hpp"
#include "python/bindings/textures.hpp"
#include "runtime/c_source/signature.hpp"
#include "runtime/support/files.hpp"
#include "transpiler/transpile.hpp"

namespace clary::bindings {
namespace {

using syntax::Object;
using transpiler::Request;

syntax::ParameterType read_data_type(py::handle type) {
    const py::object sampling = type.attr("sampling");
    return {.element = element_of(type.attr("dtype")),
            .weak = type.attr("weak").cast<bool>(),
            .is_numpy_double = type.attr("is_numpy_double").cast<bool>(),
            .rank = type.attr("rank").cast<int>(),
            .is_zero_d = type.attr("is_zero_d").cast<bool>(),
            .sampling = sampling.is_none()
                            ? std::nullopt
                            : std::optional(read_sampling(sampling[py::int_(0)], sampling[py::int_(1)]))};
}

/// The positions in the unit of the first function and the first class of one request.
struct Base {
    std::size_t function;
    std::size_t type;
};

std::vector<std::string> read_texts(const py::object& strings) {
    std::vector<std::string> texts;
    for (const py::handle string : strings) {
        if (py::isinstance<py::str>(string)) texts.push_back(text_of(string));
    }
    return texts;
}

Object read_object(py::handle source, const Base& base) {
    using enum Object::Kind;
    static const std::unordered_map<std::string, Object::Kind> kinds = {
        {"literal", Literal},
        {"tuple", Tuple},
        {"list", List},
        {"range", Range},
        {"slice", Slice},
        {"class", Class},
        {"instance", Instance},
        {"partial", Partial},
        {"table", Table},
        {"function", Function},
        {"builtin", Builtin},
        {"type", Type},
        {"type string", TypeString},
        {"argument", Argument},
        {"other", Other},
        {"unreadable", Unreadable},
    };
    Object object{.kind = kinds.at(source.attr("kind").cast<std::string>())};
    if (const py::object type = source.attr("type"); !type.is_none()) object.type = read_data_type(type);
    const py::object value = source.attr("value");
    switch (object.kind) {
        case Literal: object.literal = literal_of(value).value(); break;
        case Instance:
            object.position = base.type + source.attr("position").cast<std::size_t>();
            [[fallthrough]];
        case Tuple:
        case List:
        case Range:
        case Slice:
        case Partial:
            for (const py::handle item : value) object.items.push_back(read_object(item, base));
            object.keywords = read_texts(source.attr("keywords"));
            break;
        case Class: object.position = base.type + source.attr("position").cast<std::size_t>(); break;
        case Table:
            object.shape = source.attr("shape").cast<std::vector<std::int64_t>>();
            object.bytes = value.cast<std::string>();
            break;
        case Function: object.position = base.function + value.cast<std::size_t>(); break;
        case Type: break;
        default: object.text = text_of(value);
    }
    return object;
}

std::map<std::string, Object> read_objects(const py::tuple& pairs, const Base& base) {
    std::map<std::string, Object> objects;
    for (const py::handle pair : pairs) {
        const auto items = pair.cast<py::tuple>();
        objects.emplace(text_of(items[0]), read_object(items[1], base));
    }
    return objects;
}

syntax::Function read_function(py::handle function, const py::object& visible_names, const Base& base) {
    const py::object source = function.attr("source");
    return {.filename = text_of(source.attr("filename")),
            .first_line = source.attr("first_line").cast<int>(),
            .lines = read_texts(source.attr("lines")),
            .tree = source.attr("tree").cast<const syntax::Node&>(),
            .names = read_objects(function.attr("names"), base),
            .visible_names = read_texts(visible_names),
            .defaults = read_objects(function.attr("defaults"), base),
            .annotations = read_objects(function.attr("annotations"), base),
            .is_library = function.attr("is_library").cast<bool>(),
            .returns_pullback = function.attr("returns_pullback").cast<bool>()};
}

syntax::Class read_class(py::handle source, const Base& base) {
    using enum syntax::Class::Kind;
    static const std::unordered_map<std::string, syntax::Class::Kind> kinds = {
        {"named tuple", NamedTuple}, {"dataclass", Dataclass}, {"enum", Enum}, {"int enum", IntEnum}};
    const auto names = [&](const char* member) {
        const std::vector<std::string> texts = read_texts(source.attr(member));
        return std::set<std::string>(texts.begin(), texts.end());
    };
    syntax::Class found{.kind = kinds.at(source.attr("kind").cast<std::string>()),
                        .name = text_of(source.attr("name")),
                        .fields = read_texts(source.attr("fields")),
                        .parameters = read_texts(source.attr("parameters")),
                        .defaults = read_objects(source.attr("defaults"), base),
                        .factories = read_objects(source.attr("factories"), base),
                        .is_frozen = source.attr("is_frozen").cast<bool>(),
                        .attributes = read_objects(source.attr("attributes"), base),
                        .properties = names("properties"),
                        .static_methods = names("static_methods"),
                        .class_methods = names("class_methods")};
    for (const py::handle value : source.attr("values")) found.values.push_back(read_object(value, base));
    return found;
}

transpiler::LaunchFacts read_facts(py::handle source) {
    using Sizes = std::vector<std::int64_t>;
    transpiler::LaunchFacts facts{.grid = source.attr("grid").cast<Sizes>(),
                                  .group = source.attr("group").cast<Sizes>(),
                                  .may_overlap = source.attr("may_overlap").cast<bool>()};
    for (const auto& [name, shape] : py::dict(source.attr("shapes")))
        facts.shapes[text_of(name)] = shape.cast<Sizes>();
    for (const auto& [name, value] : py::dict(source.attr("integers")))
        facts.integers[text_of(name)] = value.cast<std::int64_t>();
    for (const auto& [name, code] : py::dict(source.attr("layouts")))
        facts.layouts[text_of(name)] = {code.cast<std::int64_t>()};
    return facts;
}

transpiler::KernelOptions read_options(py::handle source) {
    transpiler::KernelOptions options{.checked = source.attr("checked").cast<bool>(),
                                      .schedule = source.attr("schedule").cast<bool>(),
                                      .fast_math = source.attr("fast_math").cast<bool>(),
                                      .rounds_as_written = source.attr("rounds_as_written").cast<bool>()};
    if (const py::object fixed = source.attr("fixed"); !fixed.is_none()) {
        options.fixed = {.lanes = fixed.attr("lanes").cast<int>(),
                         .rows = fixed.attr("rows").cast<int>(),
                         .group = fixed.attr("group").cast<std::array<int, 3>>(),
                         .family = fixed.attr("family").cast<std::string>(),
                         .size = fixed.attr("size").cast<int>()};
    }
    if (const py::object real = source.attr("real"); !real.is_none()) options.real = element_of(real).scalar;
    return options;
}

transpiler::KernelRequest read_kernel(py::handle source, const Base& base) {
    transpiler::KernelRequest kernel{.function = base.function + source.attr("function").cast<std::size_t>(),
                                     .name = text_of(source.attr("name")),
                                     .options = read_options(source.attr("options"))};
    for (const py::handle argument : source.attr("arguments")) {
        if (argument.is_none()) {
            kernel.arguments.emplace_back();
        } else if (py::hasattr(argument, "dtype")) {
            kernel.arguments.emplace_back(read_data_type(argument));
        } else {
            kernel.arguments.emplace_back(read_object(argument, base));
        }
    }
    if (const py::object derivative = source.attr("derivative"); !derivative.is_none()) {
        using enum transpiler::Derivative::Mode;
        kernel.derivative = {
            .mode = text_of(derivative.attr("mode")) == "forward" ? Forward : Reverse,
            .inputs = derivative.attr("inputs").cast<std::vector<int>>(),
            .outputs = derivative.attr("outputs").cast<std::vector<int>>(),
            .aliases = derivative.attr("aliases").cast<std::vector<std::pair<int, int>>>(),
            .gathers = static_cast<transpiler::Derivative::Gathers>(derivative.attr("gathers").cast<int>())};
    }
    return kernel;
}

/// From CLARY_VERIFY_IR and CLARY_DUMP_IR. A process numbers its files in the order that it writes them.
transpiler::Inspection read_inspection() {
    const auto setting = [](const char* name) {
        const char* value = std::getenv(name);
        return std::string(value != nullptr ? value : "");
    };
    const std::string verify = setting("CLARY_VERIFY_IR");
    const std::filesystem::path folder = setting("CLARY_DUMP_IR");
    transpiler::Inspection inspection{.verify = !verify.empty() && verify != "0"};
    if (folder.empty()) return inspection;
    inspection.dump = [folder](std::string name, const std::string& text) {
        static std::atomic<int> written = 0;
        std::error_code ignored;  // Writing the file then fails, and says why.
        std::filesystem::create_directories(folder, ignored);
        std::ranges::replace(name, '/', '_');
        runtime::write_file(folder / fmt::format("{:04}.{}.ir", ++written, name), text, false);
    };
    return inspection;
}

/// Joins the requests into one. Each comes with the visible names of each of its functions, and its facts.
Request read_requests(const std::vector<std::tuple<py::object, py::list, py::object>>& parts) {
    Request whole{.inspection = read_inspection()};
    for (const auto& [part, visible_names, facts] : parts) {
        const Base base{whole.unit.functions.size(), whole.unit.classes.size()};
        for (const py::handle function : part.attr("functions")) {
            const std::size_t position = whole.unit.functions.size() - base.function;
            whole.unit.functions.push_back(read_function(function, visible_names[position], base));
        }
        for (const py::handle type : part.attr("classes"))
            whole.unit.classes.push_back(read_class(type, base));
        for (const py::handle kernel : part.attr("kernels"))
            whole.kernels.emplace_back(read_kernel(kernel, base)).launch = read_facts(facts);
        for (const py::handle helper : part.attr("helpers"))
            whole.helpers.push_back(base.function + helper.cast<std::size_t>());
        for (std::string& line : read_texts(part.attr("includes"))) whole.includes.push_back(std::move(line));
        whole.keep_free_names |= part.attr("keep_free_names").cast<bool>();
    }
    return whole;
}

void translate_compile_error(std::exception_ptr thrown) {
    try {
        std::rethrow_exception(std::move(thrown));
    } catch (const base::CompileError& error) {
        const base::Diagnostic& found = error.diagnostic;
        const py::object type = error_class("CompileError");
        py::set_error(type, type(error.what(), found.place.filename, found.place.line, found.kind));
    }
}

/// What the kernel gets from the image.
manifest::Scalar texel_scalar(manifest::Texels texels) {
    using enum manifest::Scalar;
    return texels == manifest::Texels::Signed     ? Int32
           : texels == manifest::Texels::Unsigned ? UInt32
                                                  : Float32;
}

void bind_manifest(py::module_& module) {
    using manifest::Parameter;
    py::class_<Parameter>(module, "Parameter")
        .def_readonly("name", &Parameter::name)
        .def_property_readonly("kind",
                               [](const Parameter& parameter) {
                                   if (parameter.space == manifest::Space::Local) return "local";
                                   if (runtime::is_image(parameter)) return "image";
                                   if (runtime::is_sampler(parameter)) return "sampler";
                                   if (parameter.kind == manifest::ParameterKind::Value) return "value";
                                   return parameter.kind == manifest::ParameterKind::Array ? "array"
                                                                                           : "pointer";
                               })
        .def_property_readonly("dtype",
                               [](const Parameter& parameter) -> std::optional<py::dtype> {
                                   if (runtime::is_image(parameter))
                                       return dtype_of({.scalar = texel_scalar(parameter.texels)});
                                   if (manifest::size_of(parameter.element) == 0)
                                       return std::nullopt;  // A struct of hand-written C.
                                   return dtype_of(parameter.element);
                               })
        .def_readonly("rank", &Parameter::rank)
        .def_readonly("reads", &Parameter::reads)
        .def_readonly("writes", &Parameter::writes)
        .def_readonly("captured", &Parameter::captured);
    py::class_<manifest::Variant>(module, "Variant")
        .def_readonly("entry", &manifest::Variant::entry)
        .def_readonly("schedule", &manifest::Variant::schedule);
    py::class_<manifest::Kernel>(module, "KernelManifest")
        .def_readonly("name", &manifest::Kernel::name)
        .def_readonly("parameters", &manifest::Kernel::parameters)
        .def_readonly("assumptions", &manifest::Kernel::assumptions)
        .def_readonly("cooperative", &manifest::Kernel::cooperative)
        .def_readonly("flat", &manifest::Kernel::one_dimensional)
        .def_readonly("grid_rank", &manifest::Kernel::grid_rank)
        .def_readonly("variants", &manifest::Kernel::variants);
    py::class_<manifest::Target>(module, "Target")
        .def(py::init([](const std::string& kind, bool has_float64, int float_lanes, bool has_int64_atomics) {
                 using enum manifest::DeviceKind;
                 return manifest::Target{.kind = kind == "cpu" ? Cpu : (kind == "gpu" ? Gpu : Other),
                                         .has_float64 = has_float64,
                                         .has_int64_atomics = has_int64_atomics,
                                         .float_lanes = float_lanes};
             }),
             py::arg("kind"), py::arg("has_float64") = true, py::arg("float_lanes") = 1,
             py::arg("has_int64_atomics") = true)
        .def_readonly("has_int64_atomics", &manifest::Target::has_int64_atomics);
}

}  // namespace

void bind_transpiler(py::module_& module) {
    using transpiler::PlainForm;
    using transpiler::Remark;
    using transpiler::Schedule;
    using transpiler::TunedForm;
    using without_gil = py::call_guard<WithoutGil>;

    py::register_local_exception_translator(translate_compile_error);
    bind_manifest(module);
    module.attr("max_table_bytes") = syntax::max_table_bytes;
    module.def("opencl_names", [] { return transpiler::opencl_names(); });
    module.def("schedule_families", &transpiler::schedule_families);
    module.def("check_type_string",
               [](const py::str& text) { transpiler::parse_type_string(text_of(text)); });

    py::class_<PlainForm>(module, "PlainForm")
        .def_readonly("source", &PlainForm::source)
        .def_readonly("entries", &PlainForm::entries);
    py::class_<Remark>(module, "Remark")
        .def_readonly("filename", &Remark::filename)
        .def_readonly("line", &Remark::line)
        .def_readonly("source", &Remark::source)
        .def_readonly("text", &Remark::text);
    py::class_<TunedForm>(module, "TunedForm")
        .def_readonly("source", &TunedForm::source)
        .def_property_readonly("kernels", [](const TunedForm& form) { return form.manifest.kernels; })
        .def_readonly("plan", &TunedForm::plan)
        .def_readonly("remarks", &TunedForm::remarks);
    py::class_<Schedule>(module, "Schedule")
        .def_readonly("lanes", &Schedule::lanes)
        .def_readonly("rows", &Schedule::rows)
        .def_readonly("group", &Schedule::group)
        .def_readonly("family", &Schedule::family)
        .def_readonly("size", &Schedule::size);
    py::class_<transpiler::Dependence>(module, "Dependence")
        .def_readonly("outputs", &transpiler::Dependence::outputs)
        .def_readonly("needs", &transpiler::Dependence::needs)
        .def_readonly("is_repeatable", &transpiler::Dependence::is_repeatable);
    py::class_<Request>(module, "Transpiler")
        .def(py::init(&read_requests))
        .def("plain_form", &transpiler::plain_form, without_gil())
        .def("readable_derivative", &transpiler::readable_derivative, without_gil())
        .def("tuned_form", &transpiler::tuned_form, py::arg("target"), py::arg("reference") = py::none(),
             without_gil())
        .def("dependence", &transpiler::dependence, without_gil())
        .def("simulated_form", &transpiler::simulated_form, without_gil())
        .def("result_dtype", [](const Request& self) { return dtype_of(transpiler::result_element(self)); })
        .def("candidate_schedules", &transpiler::candidate_schedules, without_gil());
}

}  // namespace clary::bindings
