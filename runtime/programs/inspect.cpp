#include "runtime/programs/inspect.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "runtime/c_source/signature.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

std::optional<manifest::Space> space_of(cl_kernel_arg_address_qualifier address, const Quirks& quirks) {
    using enum manifest::Space;
    constexpr std::array own_order{Private, Global, Constant, Local};
    if (quirks.has_own_argument_info && address < own_order.size()) return own_order.at(address);
    switch (address) {
        case CL_KERNEL_ARG_ADDRESS_GLOBAL: return Global;
        case CL_KERNEL_ARG_ADDRESS_CONSTANT: return Constant;
        case CL_KERNEL_ARG_ADDRESS_LOCAL: return Local;
        case CL_KERNEL_ARG_ADDRESS_PRIVATE: return Private;
        default: return std::nullopt;
    }
}

/// Nothing if the driver has no argument information, as it may not for a binary.
std::optional<manifest::Parameter> inspect_argument(const cl::Kernel& kernel, cl_uint position,
                                                    const Quirks& quirks) {
    cl_kernel_arg_address_qualifier address = 0;
    const cl_int status = kernel.getArgInfo(position, CL_KERNEL_ARG_ADDRESS_QUALIFIER, &address);
    if (is_out_of_memory(status)) fail_call(status, "clGetKernelArgInfo");
    const std::optional<manifest::Space> told = space_of(address, quirks);
    if (status != CL_SUCCESS || !told) return std::nullopt;
    // Each of the others may be missing alone.
    std::string name(trim(kernel.getArgInfo<CL_KERNEL_ARG_NAME>(position)));
    std::string type(trim(kernel.getArgInfo<CL_KERNEL_ARG_TYPE_NAME>(position)));
    cl_kernel_arg_type_qualifier qualifiers = 0;
    if (!quirks.has_own_argument_info) kernel.getArgInfo(position, CL_KERNEL_ARG_TYPE_QUALIFIER, &qualifiers);
    if (name.empty()) name = undescribed_parameter(position).name;

    // Only an image has an access qualifier. A driver that gives a typedef's name for its type may
    // take it for a pointer, as PoCL does.
    cl_kernel_arg_access_qualifier access = CL_KERNEL_ARG_ACCESS_NONE;
    if (!quirks.has_own_argument_info) kernel.getArgInfo(position, CL_KERNEL_ARG_ACCESS_QUALIFIER, &access);
    const bool is_named_image = type.starts_with("image") && type.ends_with("_t");
    const bool takes_image =
        is_named_image || (access != CL_KERNEL_ARG_ACCESS_NONE && *told == manifest::Space::Global &&
                           !type.empty() && !type.ends_with('*'));
    if (takes_image && !is_named_image) type = hidden_image_type;
    if (type.ends_with('*')) type = std::string(trim(type.substr(0, type.size() - 1)));
    manifest::Parameter parameter =
        c_parameter(std::move(name), type, takes_image ? manifest::Space::Private : *told,
                    (qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0);
    if (takes_image) {
        parameter.reads = access != CL_KERNEL_ARG_ACCESS_WRITE_ONLY;
        parameter.writes = !parameter.reads || access == CL_KERNEL_ARG_ACCESS_READ_WRITE;
    }
    return parameter;
}

manifest::Kernel inspect_kernel(const cl::Program& program, const std::string& entry,
                                const std::optional<manifest::Program>& known, const Quirks& quirks) {
    cl_int status = CL_SUCCESS;
    const cl::Kernel handle(program, entry.c_str(), &status);
    check(status, "clCreateKernel");
    const cl_uint count = query<CL_KERNEL_NUM_ARGS>(handle, "clGetKernelInfo");
    // PoCL renames a kernel that is called like a built-in function.
    const std::string name = entry.substr(entry.starts_with("_cl_") ? 4 : 0);
    const manifest::Kernel* read = nullptr;
    for (std::size_t index = 0; known && index < known->kernels.size(); ++index) {
        const manifest::Kernel& candidate = known->kernels[index];
        if (candidate.name == name && candidate.parameters.size() == count) read = &candidate;
    }

    std::vector<manifest::Parameter> parameters;
    for (cl_uint position = 0; position < count; ++position) {
        std::optional<manifest::Parameter> told = inspect_argument(handle, position, quirks);
        // A bundle of version 1 may not say which images are written.
        const bool is_told_image = told && is_image(*told);
        if (told && is_told_image && read != nullptr) told->texels = read->parameters[position].texels;
        const bool read_is_better =
            read != nullptr && !is_told_image &&
            (!told || (read->parameters[position].space == told->space &&
                       (is_opaque(told->element) || told->element == read->parameters[position].element)));
        parameters.push_back(read_is_better ? read->parameters[position]
                                            : told.value_or(undescribed_parameter(position)));
    }
    // Programs have always passed such a binary any bytes, which its types might refuse. Only handles need
    // them.
    const auto is_handle = [](const manifest::Parameter& one) { return is_image(one) || is_sampler(one); };
    if (!known && quirks.describes_binaries_if_asked && std::ranges::none_of(parameters, is_handle)) {
        for (cl_uint position = 0; position < count; ++position)
            parameters[position] = undescribed_parameter(position);
    }
    manifest::Kernel kernel = c_kernel(entry, std::move(parameters));
    kernel.name = name;
    kernel.prints = read == nullptr || read->prints;
    return kernel;
}

}  // namespace

manifest::Program inspect_program(const cl::Program& program, const std::optional<manifest::Program>& known,
                                  const Quirks& quirks) {
    manifest::Program inspected;
    if (query<CL_PROGRAM_NUM_KERNELS>(program, "clGetProgramInfo") == 0) return inspected;
    std::istringstream names(query<CL_PROGRAM_KERNEL_NAMES>(program, "clGetProgramInfo"));
    for (std::string entry; std::getline(names, entry, ';');) {
        if (!trim(entry).empty())
            inspected.kernels.push_back(inspect_kernel(program, std::string(trim(entry)), known, quirks));
    }
    return inspected;
}

}  // namespace clary::runtime
