#include "python/bindings/interpreter.hpp"

#include <pthread.h>
#include <pybind11/stl.h>

#include <atomic>
#include <chrono>
#include <cstdio>
#include <thread>

#include "runtime/programs/program.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::bindings {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> exiting = false;
std::atomic<bool> finalized = false;
bool waits_at_exit = true;  // Not after Ctrl-C, whose kernel may never end.
std::atomic<int> threads_without_gil = 0;
std::atomic<unsigned long> main_thread = 0;

/// Ends a daemon thread's wait or offline build. It never reaches Python.
struct Cancelled : std::exception {};

void check_signals() {
    if (PyThread_get_thread_ident() != main_thread) {
        if (finalized) throw Cancelled{};
        return;
    }
    if (Py_IsInitialized() == 0) return;
    const py::gil_scoped_acquire lock;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void run_without_gil(const std::function<void()>& wait) {
    const WithoutGil released;
    wait();
}

void warn_in_python(const std::string& message) {
    if (exiting) {
        std::fprintf(stderr, "clary: %s\n", message.c_str());
        return;
    }
    const py::gil_scoped_acquire lock;
    const py::error_scope pending;
    // The runtime may warn from a destructor, so a warning that is set to raise is only shown.
    if (PyErr_WarnFormat(PyExc_RuntimeWarning, 1, "%s", message.c_str()) != 0) PyErr_WriteUnraisable(nullptr);
}

py::handle fault_class(manifest::FaultKind kind) {
    switch (kind) {
        case manifest::FaultKind::Index: return PyExc_IndexError;
        case manifest::FaultKind::ZeroDivision: return PyExc_ZeroDivisionError;
        case manifest::FaultKind::Assertion: return PyExc_AssertionError;
        case manifest::FaultKind::UnboundLocal: return PyExc_UnboundLocalError;
        default: return PyExc_ValueError;
    }
}

/// What a `raise` names. A bundle may name anything, so only the classes that a kernel can raise are found.
py::object exception_of(const manifest::FaultSite& site, const py::object& message) {
    constexpr std::string_view builtins = "builtins.";
    py::object type;
    try {
        if (site.exception == "numpy.linalg.LinAlgError") {
            type = py::module_::import("numpy.linalg").attr("LinAlgError");
        } else if (site.exception.starts_with(builtins)) {
            type = py::module_::import("builtins").attr(site.exception.substr(builtins.size()).c_str());
        }
        const bool is_error = type && PyExceptionClass_Check(type.ptr()) &&
                              PyErr_GivenExceptionMatches(type.ptr(), PyExc_Exception) != 0;
        if (!is_error) return fault_class(site.kind)(message);
        py::object exception = type(message);
        exception.attr("_from_kernel") = true;  // So that a command shows it with no traceback.
        return exception;
    } catch (const py::error_already_set&) {  // There is no such class, or it takes more than a message.
        return fault_class(site.kind)(message);
    }
}

py::object exception_for(const runtime::Error& error) {
    // A compiler's log may hold any bytes.
    const std::string_view text = error.what();
    const py::object message = checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    if (const auto* fault = dynamic_cast<const runtime::Fault*>(&error))
        return exception_of(fault->site, message);
    if (const auto* file = dynamic_cast<const runtime::FileError*>(&error)) {
        return py::handle(PyExc_OSError)(file->code, message);
    }
    if (const auto* refusal = dynamic_cast<const runtime::GroupTooLarge*>(&error)) {
        py::object exception = py::handle(PyExc_ValueError)(message);
        exception.attr("_largest_group") = refusal->limit;  // For clary._algorithms.lines.
        return exception;
    }
    switch (error.kind) {
        case runtime::ErrorKind::Type: return py::handle(PyExc_TypeError)(message);
        case runtime::ErrorKind::Build: return error_class("BuildError")(message);
        case runtime::ErrorKind::Device: return error_class("DeviceError")(message);
        default: return py::handle(PyExc_ValueError)(message);
    }
}

void raise_runtime_error(const runtime::Error& error) {
    const py::object exception = exception_for(error);
    py::set_error(py::type::handle_of(exception), exception);
}

/// Runs when no thread can start anything more, and before the drivers' libraries destroy their statics.
void quiesce_drivers() {
    finalized = true;
    main_thread = PyThread_get_thread_ident();
    const auto deadline = std::chrono::steady_clock::now() + 1s;
    while (threads_without_gil > 0 && (waits_at_exit || std::chrono::steady_clock::now() < deadline))
        std::this_thread::sleep_for(1ms);
    if (!waits_at_exit) return;
    try {  // PoCL may be compiling for a launch that came after the exit handler.
        for (const runtime::Fault& fault : runtime::finish_devices()) runtime::report_unseen(fault);
    } catch (const std::exception& error) {
        std::fprintf(stderr, "clary: %s\n", error.what());
    }
}

}  // namespace

WithoutGil::WithoutGil() {
    if (Py_IsInitialized() == 0 || PyGILState_Check() == 0) return;
    ++threads_without_gil;
    state_ = PyEval_SaveThread();
}

WithoutGil::~WithoutGil() {
    if (state_ == nullptr) return;
    --threads_without_gil;
    if (finalized) sleep_until_exit();
    without_unwinding([&] { PyEval_RestoreThread(state_); });
}

void sleep_until_exit() {
    while (true) std::this_thread::sleep_for(1h);
}

bool is_exiting() {
    return exiting;
}

void raise_in_python() {
    try {
        throw;
    } catch (py::error_already_set& error) {
        error.restore();
    } catch (const py::builtin_exception& error) {
        error.set_error();
    } catch (const runtime::Error& error) {
        raise_runtime_error(error);
    } catch (const std::bad_alloc&) {
        PyErr_NoMemory();
    } catch (const std::exception& error) {
        PyErr_SetString(PyExc_RuntimeError, error.what());
    }
}

PyTypeObject* add_raw_type(py::module_& module, PyType_Spec spec) {
    py::object type = checked(PyType_FromSpec(&spec));
    module.attr(type.attr("__name__")) = type;
    return reinterpret_cast<PyTypeObject*>(type.release().ptr());
}

void bind_interpreter(py::module_& module) {
    main_thread = py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
    runtime::hooks() = {
        .check_interrupt = check_signals, .run_blocking = run_without_gil, .warn = warn_in_python};
    Py_AtExit(quiesce_drivers);
    pthread_atfork(nullptr, nullptr, [] { threads_without_gil = 0; });

    py::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            std::rethrow_exception(std::move(thrown));
        } catch (const runtime::Error& error) {
            raise_runtime_error(error);
        }
    });

    module.def("settle", [](bool wait) {
        exiting = true;
        waits_at_exit = false;
        std::vector<runtime::Fault> faults;
        if (wait) run_without_gil([&] { faults = runtime::finish_devices(); });
        waits_at_exit = wait;
        py::list exceptions;
        for (const runtime::Fault& fault : faults) exceptions.append(exception_for(fault));
        return exceptions;
    });
}

}  // namespace clary::bindings
