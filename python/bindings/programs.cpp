// Compilers, programs, their files and the cache.
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include "python/bindings/interpreter.hpp"
#include "python/bindings/launcher.hpp"
#include "python/bindings/verification.hpp"
#include "runtime/c_source/c_header.hpp"
#include "runtime/c_source/signature.hpp"
#include "runtime/formats/bundle.hpp"
#include "runtime/programs/cache.hpp"
#include "runtime/programs/program.hpp"
#include "runtime/support/files.hpp"
#include "runtime/support/settings.hpp"
#include "transpiler/transpile.hpp"

namespace clary::bindings {
namespace {

using OpenDevice = std::shared_ptr<runtime::Device>;

/// Dropping a program may wait for its device, and write to the cache.
class LoadedProgram {
public:
    explicit LoadedProgram(std::shared_ptr<runtime::Program> program)
        : program_(new std::shared_ptr<runtime::Program>(std::move(program)), drop) {}

    runtime::Program* operator->() const { return program_->get(); }

    void verify(const std::string& name, py::object verifier) {
        verifications_.push_back(std::make_shared<Verification>((*this)->kernel(name), std::move(verifier)));
    }

private:
    static void drop(std::shared_ptr<runtime::Program>* program) {
        if (is_exiting()) return;
        const WithoutGil released;
        delete program;
    }

    std::shared_ptr<std::shared_ptr<runtime::Program>> program_;
    std::vector<std::shared_ptr<Verification>> verifications_;
};

void bind_compilers(py::module_& module) {
    using runtime::Code;
    using runtime::Compiler;
    py::class_<Compiler>(module, "OfflineCompiler")
        .def(py::init(&runtime::parse_compiler))
        .def_readonly("name", &Compiler::name)
        .def("target", &runtime::target_for)
        .def(
            "compile",
            [](const Compiler& self, const Code& code, const std::optional<OpenDevice>& device) {
                return runtime::compile(code, self, device.value_or(nullptr));
            },
            py::call_guard<WithoutGil>());
    py::class_<Code>(module, "Code")
        .def(py::init([](const transpiler::TunedForm& form, const std::string& options,
                         const std::filesystem::path& directory) {
            return Code{form.source, form.manifest, options, directory};
        }))
        .def(py::init([](const std::string& source, const std::string& options,
                         const std::filesystem::path& directory) {
            return Code{source, std::nullopt, options, directory};
        }))
        .def("source_image", &runtime::source_image);
    py::class_<runtime::Image>(module, "Image").def_property_readonly("data", [](const runtime::Image& self) {
        return py::bytes(self.bytes);
    });
    module.def("read_signatures", [](const std::string& source, const std::string& options) {
        return runtime::read_signatures(source, options).kernels;
    });
}

void bind_files(py::module_& module) {
    using runtime::CacheInfo;
    module.def("write_bundle", [](const std::vector<runtime::Image>& images) {
        return py::bytes(runtime::write_bundle(images));
    });
    module.def("write_c_header", &runtime::write_c_header);
    module.def("read_file",
               [](const std::filesystem::path& path) { return py::bytes(runtime::read_file(path)); });
    module.def("write_file", [](const std::filesystem::path& path, std::string_view bytes) {
        runtime::write_file(path, bytes);
    });

    py::class_<CacheInfo>(module, "CacheInfo")
        .def_readonly("entries", &CacheInfo::entries)
        .def_readonly("bytes", &CacheInfo::bytes)
        .def_readonly("limit_bytes", &CacheInfo::limit_bytes);
    module.def("cache_directory", [] { return py::bytes(runtime::cache_directory().string()); });
    module.def("cache_info", &runtime::cache_info);
    module.def("clear_cache", &runtime::clear_cache);
}

}  // namespace

void bind_programs(py::module_& module) {
    using runtime::Compiler;
    using without_gil = py::call_guard<WithoutGil>;
    bind_compilers(module);
    bind_files(module);
    module.def("verifies_launches", &runtime::verifies_launches);

    py::class_<LoadedProgram>(module, "Program")
        .def_property_readonly("kernels", [](const LoadedProgram& self) { return self->manifest().kernels; })
        .def_property_readonly("hand_written", [](const LoadedProgram& self) { return self->hand_written(); })
        .def("verify", &LoadedProgram::verify)
        .def("launcher",
             [](const py::object& self, const std::string& name) {
                 const auto& program = self.cast<const LoadedProgram&>();
                 return make_launcher(program->kernel(name), self, py::cast(program->device()));
             })
        .def(
            "save",
            [](const LoadedProgram& self, const std::filesystem::path& path, bool with_source) {
                self->save(path, with_source);
            },
            without_gil());
    module.def(
        "build",
        [](const OpenDevice& device, const runtime::Code& code, const Compiler& compiler) {
            return LoadedProgram(runtime::build(device, code, compiler));
        },
        without_gil());
    module.def(
        "load_file",
        [](const OpenDevice& device, const std::filesystem::path& path, const Compiler& compiler) {
            return LoadedProgram(runtime::load_file(device, path, compiler));
        },
        without_gil());
    module.def(
        "load_bytes",
        [](const OpenDevice& device, const std::string& bytes, const Compiler& compiler) {
            return LoadedProgram(runtime::load_bytes(device, bytes, compiler));
        },
        without_gil());
}

}  // namespace clary::bindings
