#include "python/bindings/callers.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string_view>

#include "python/bindings/interpreter.hpp"
#include "runtime/queue/faults.hpp"

namespace clary::bindings {
namespace {

/// The packages whose frames stand between a user's line and the runtime.
constexpr std::array<std::string_view, 10> go_betweens{"clary",     "numpy",     "scipy", "contextlib",
                                                       "copy",      "functools", "runpy", "concurrent",
                                                       "threading", "importlib"};
/// The modules whose kernels are not the user's to change.
constexpr std::array<std::string_view, 2> array_libraries{"clary._algorithms", "clary.numpy"};

/// The lower half of a tag, from the innermost Attribution.
thread_local std::uint32_t attributed = 0;

/// A dict from (filename, line) to its position. Held launches keep their tags, so it outlives each profile.
py::handle caller_numbers() {
    static const py::handle numbers = checked(Py_BuildValue("{(si)i}", "", 0, 0)).release();
    return numbers;
}

/// It lasts as long as the frame.
std::string_view module_of(PyFrameObject* frame) {
    const py::object globals = checked(PyFrame_GetGlobals(frame));
    PyObject* name = PyDict_GetItemString(globals.ptr(), "__name__");
    const char* text = name != nullptr ? PyUnicode_AsUTF8(name) : "";
    if (text == nullptr) PyErr_Clear();
    return text != nullptr ? text : "";
}

runtime::Tag find_caller() {
    runtime::Tag is_operation = 0;
    auto held = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
    while (held) {
        auto* frame = reinterpret_cast<PyFrameObject*>(held.ptr());
        const std::string_view module = module_of(frame);
        const auto holds = [&](std::string_view package) {
            return module.starts_with(package) &&
                   (module.size() == package.size() || module[package.size()] == '.');
        };
        if (std::ranges::none_of(go_betweens, holds)) {
            const py::object code = checked(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
            const py::tuple place = py::make_tuple(code.attr("co_filename"), PyFrame_GetLineNumber(frame));
            const py::int_ next(py::len(caller_numbers()));
            const py::handle number = PyDict_SetDefault(caller_numbers().ptr(), place.ptr(), next.ptr());
            if (!number) throw py::error_already_set();
            return number.cast<runtime::Tag>() << 1U | is_operation;
        }
        is_operation |= std::ranges::any_of(array_libraries, holds) ? 1U : 0U;
        held = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetBack(frame)));
    }
    return is_operation;
}

/// As a traceback shows them. The text is kept for good.
const std::string& describe_lines(const std::vector<std::uint32_t>& lines) {
    static auto& texts = *new std::map<std::vector<std::uint32_t>, std::string>;
    if (const auto found = texts.find(lines); found != texts.end()) return found->second;
    const py::list all = callers();
    py::list places;
    for (const std::uint32_t line : lines) places.append(all[line]);
    const py::object text =
        call_python(import_python("clary._base.errors").attr("describe_callers"), py::make_tuple(places));
    return texts.try_emplace(lines, text.cast<std::string>()).first->second;
}

}  // namespace

runtime::Tag current_tag() {
    if (is_exiting() || PyGILState_GetThisThreadState() == nullptr) return 0;
    const PyGILState_STATE state = without_unwinding(PyGILState_Ensure);
    runtime::Tag tag = runtime::Tag{PyThread_get_thread_native_id()} << 32U;
    try {
        const py::error_scope pending;
        tag |= attributed | (caller_of(attributed) == 0 ? find_caller() : 0);
    } catch (const std::exception&) {  // Python has no memory left. The work matters more than its line.
    }
    PyGILState_Release(state);
    return tag;
}

Attribution::Attribution(runtime::Tag recorded, bool is_array_operation) : outer_(attributed) {
    attributed = caller_of(recorded) << 1U | (is_array_operation ? 1U : 0U);
}

Attribution::~Attribution() {
    attributed = outer_;
}

std::uint32_t users_line() {
    return caller_of(find_caller());
}

Blame::Blame(std::vector<std::uint32_t> lines) : outer_(runtime::blamed_lines) {
    std::erase(lines, 0U);
    std::ranges::sort(lines);
    lines.erase(std::unique(lines.begin(), lines.end()), lines.end());
    runtime::blamed_lines = lines.empty() ? nullptr : &describe_lines(lines);
}

Blame::~Blame() {
    runtime::blamed_lines = outer_;
}

py::list callers() {
    return checked(PyDict_Keys(caller_numbers().ptr()));
}

}  // namespace clary::bindings
