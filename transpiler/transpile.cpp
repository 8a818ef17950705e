#include "transpiler/transpile.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "manifest/build_options.hpp"
#include "transpiler/analysis/describe_kernel.hpp"
#include "transpiler/analysis/ownership.hpp"
#include "transpiler/emit/functions.hpp"
#include "transpiler/emit/manifest.hpp"
#include "transpiler/emit/stencil.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/passes/derivatives/activity.hpp"
#include "transpiler/passes/pipeline.hpp"
#include "transpiler/passes/reference.hpp"
#include "transpiler/passes/reverse.hpp"
#include "transpiler/passes/schedule/schedule.hpp"
#include "transpiler/passes/simplify/collectives.hpp"
#include "transpiler/passes/simplify/inline_calls.hpp"
#include "transpiler/passes/simplify/updates.hpp"
#include "transpiler/passes/simplify/validate.hpp"
#include "transpiler/sema/builtins/intrinsics.hpp"
#include "transpiler/sema/values/type_names.hpp"
#include "transpiler/sema/walk/program.hpp"

namespace clary::transpiler {
namespace {

passes::Inspector inspector_for(const sema::Context& context, const std::string& function) {
    return {context.request.inspection, context.form == sema::Form::Plain ? function + ".plain" : function};
}

passes::Doubles doubles_of(const sema::Context& context) {
    using passes::Doubles;
    return context.weak_float == ir::float64                 ? Doubles::OnDevice
           : context.has_float64 || context.asks_for_float64 ? Doubles::MostlyOnHost
                                                             : Doubles::OnlyOnHost;
}

ir::Kernel flat_kernel(sema::Context& context, const KernelRequest& request) {
    ir::Kernel kernel = sema::type_kernel(context, request);
    passes::flatten(kernel, doubles_of(context), inspector_for(context, request.name));
    return kernel;
}

ir::Kernel differentiable_kernel(sema::Context& context, const KernelRequest& request) {
    ir::Kernel kernel = sema::type_kernel(context, request);
    passes::flatten_for_derivatives(kernel, doubles_of(context), inspector_for(context, request.name));
    return kernel;
}

/// The kernel, or those of its derivative.
passes::DerivativeKernels flat_kernels(sema::Context& context, const KernelRequest& request) {
    if (request.derivative)
        return passes::differentiate(differentiable_kernel(context, request), *request.derivative,
                                     inspector_for(context, request.name));
    passes::DerivativeKernels alone;
    alone.kernels.push_back(flat_kernel(context, request));
    return alone;
}

sema::Context context_for(const Request& request, const manifest::Target& target) {
    sema::Context context = sema::make_context(request, sema::Form::Tuned);
    context.has_float64 = target.has_float64;
    if (target.kind == manifest::DeviceKind::Cpu) context.elastic_bytes = base::limits::elastic_bytes_on_cpu;
    return context;
}

/// A build for a CPU or a GPU is quick, so arrays that lie otherwise in memory may have one of their own.
ir::Kernel laid_out(ir::Kernel kernel, const KernelRequest& request, const manifest::Target& target) {
    if (!request.options.schedule || target.kind == manifest::DeviceKind::Other) return kernel;
    for (std::int64_t position = 0; position < std::ssize(kernel.parameters); ++position) {
        const manifest::Parameter& parameter = kernel.parameters[position];
        const auto found = request.launch.layouts.find(parameter.name);
        if (parameter.rank == 0 || found == request.launch.layouts.end()) continue;
        const std::int64_t code = found->second.code;
        kernel.assumptions.push_back({{ir::StepOp::Layout, position}, code, code, false});
    }
    return kernel;
}

void make_reference(ir::Kernel& kernel, int nudges, const passes::Inspector& inspector) {
    inspector.run("remove-prints", passes::remove_prints, kernel.function.body);
    if (nudges != 0) inspector.run("nudge-floats", passes::nudge_floats, kernel.function.body, nudges);
}

emit::Options emit_options(const sema::Context& context,
                           manifest::DeviceKind kind = manifest::DeviceKind::Other) {
    return {context.form == sema::Form::Tuned, kind, context.request.includes, context.included_names};
}

/// The plain form keeps its helpers, and what concerns a whole kernel shows only in the tuned form.
class WholeKernels {
public:
    explicit WholeKernels(const Request& request)
        : context_(sema::make_context(request, sema::Form::Tuned)) {}

    /// Throws if any breaks the rules about barriers and memory.
    void examine() {
        if (is_examined_) return;
        for (const KernelRequest& wanted : context_.request.kernels) {
            ir::for_each_statement(flat_kernel(context_, wanted).function.body,
                                   [&](const ir::Statement& statement) {
                                       if (passes::is_likely_shared(statement))
                                           shared_.insert(position_of(statement));
                                   });
        }
        is_examined_ = true;
    }

    /// An update is atomic if some kernel is likely to share its element.
    void lower_updates(ir::Function& function) {
        if (!analysis::has_updates(function.body)) return;
        examine();
        passes::lower_updates(function.body, [&](const ir::Statement& update) {
            return ir::truth(!shared_.contains(position_of(update)));
        });
    }

private:
    using Position = std::tuple<std::string, int, int>;

    static Position position_of(const ir::Statement& statement) {
        const base::Place place = base::place_of(statement.location);
        return {place.filename, place.line, place.column};
    }

    sema::Context context_;
    std::set<Position> shared_;
    bool is_examined_ = false;
};

bool reaches_collective(const ir::Function& function) {
    std::vector<const ir::Function*> functions;
    analysis::add_with_callees(function, functions);
    return std::ranges::any_of(functions, [](const ir::Function* one) {
        return ir::contains(one->body, ir::StatementKind::Collective);
    });
}

/// Only a kernel can own the local memory that they need, so it takes in the helpers that call them.
void write_out_collectives(ir::Function& kernel) {
    if (ir::any_statement(kernel.body, [](const ir::Statement& call) {
            return call.function && reaches_collective(*call.function);
        }))
        passes::inline_calls(kernel.body);
    passes::lower_collectives(kernel.body, {});
}

}  // namespace

PlainForm plain_form(const Request& request) {
    sema::Context context = sema::make_context(request, sema::Form::Plain);
    WholeKernels whole(request);
    context.finish_helper = [&](ir::Function& helper) {
        whole.lower_updates(helper);
        passes::tidy(helper, inspector_for(context, helper.name));
    };
    std::vector<ir::FunctionPtr> declared;
    for (const std::size_t helper : request.helpers) {
        if (ir::FunctionPtr function = sema::type_helper(context, helper);
            function && !reaches_collective(*function))
            declared.push_back(std::move(function));
    }
    std::vector<ir::Kernel> kernels;
    for (const KernelRequest& kernel : request.kernels) {
        ir::Kernel& typed = kernels.emplace_back(sema::type_kernel(context, kernel));
        whole.lower_updates(typed.function);
        if (reaches_collective(typed.function)) {
            whole.examine();
            write_out_collectives(typed.function);
        }
        passes::tidy(typed, inspector_for(context, kernel.name));
    }
    std::vector<const ir::Function*> functions;
    for (const ir::FunctionPtr& helper : declared) analysis::add_with_callees(*helper, functions);
    for (const ir::Kernel& kernel : kernels) analysis::add_with_callees(kernel.function, functions);
    emit::Module module(emit_options(context));
    module.memory = analysis::find_memory_use(functions);

    const bool has_such_rules =
        std::any_of(functions.begin(), functions.end(), [](const ir::Function* function) {
            return ir::contains(function->body, ir::StatementKind::Barrier) ||
                   ir::any_expr(function->body, [](const ir::Expr& expr) {
                       return expr.variable && expr.variable->length > 0;
                   });
        });
    if (has_such_rules) whole.examine();
    PlainForm form;
    for (const KernelRequest& kernel : request.kernels) form.entries.push_back(module.claim(kernel.name));
    std::size_t next = 0;
    for (const ir::Function* function : functions) {
        if (next < kernels.size() && function == &kernels[next].function) {
            emit::add_kernel(module, *function, form.entries[next++]);
        } else {
            emit::add_helper(module, *function);
        }
    }
    form.source = module.finish();
    return form;
}

std::string readable_derivative(const Request& request) {
    sema::Context context = context_for(request, {});
    KernelRequest wanted = request.kernels.at(0);
    wanted.options.checked = false;
    emit::Module module({.includes = request.includes, .included_names = context.included_names});
    passes::DerivativeKernels made = flat_kernels(context, wanted);
    for (ir::Kernel& kernel : made.kernels) {
        ir::Function& function = kernel.function;
        ir::for_each_block(function.body, [](ir::Block& block) {
            std::erase_if(block,
                          [](const ir::Statement& one) { return one.kind == ir::StatementKind::Check; });
        });
        passes::lower_updates(function.body, [](const ir::Statement& update) {
            return ir::truth(!passes::is_likely_shared(update));
        });
        passes::tidy(kernel, inspector_for(context, function.name));
        passes::lower_collectives(function.body, {});
        function.parameters = emit::received_by(function.body);
        module.memory = analysis::find_memory_use({&function});
        emit::add_kernel(module, function, module.claim(function.name));
    }
    return module.finish();
}

TunedForm tuned_form(const Request& request, const manifest::Target& target, std::optional<int> reference) {
    sema::Context context = context_for(request, target);
    emit::Module module(emit_options(context, target.kind));
    TunedForm form;
    std::vector<int> register_limits;
    // It is an option of the whole program, so every kernel has to ask for it.
    bool allows_fast_math = !request.kernels.empty();
    const auto add = [&](const KernelRequest& wanted, ir::Kernel kernel) {
        passes::validate_for(kernel, target);
        if (reference) make_reference(kernel, *reference, inspector_for(context, kernel.function.name));
        KernelOptions options = wanted.options;
        if (kernel.repeats_exactly)
            options = {.checked = options.checked, .schedule = false, .rounds_as_written = true};
        allows_fast_math = allows_fast_math && options.fast_math;
        // The kernels of a reverse derivative may have grids of their own, and are never fused.
        const bool is_reverse = wanted.derivative && wanted.derivative->mode == Derivative::Mode::Reverse;
        manifest::Stencil stencil = is_reverse
                                        ? manifest::Stencil{.refusal = "it is an adjoint"}
                                        : emit::describe_stencil(kernel, options, target, module.options);
        std::vector<passes::Variant> variants =
            passes::make_variants(kernel, options, target, inspector_for(context, kernel.function.name));
        register_limits.push_back(
            std::ranges::max_element(variants, {}, &passes::Variant::register_limit)->register_limit);
        auto& remarks = form.remarks.emplace_back();
        for (const passes::Variant& variant : variants) {
            std::vector<Remark>& listed = remarks.emplace_back();
            for (const passes::Remark& remark : variant.remarks) {
                const base::Place place = base::place_of(remark.location);
                listed.push_back({place.filename, place.line, place.source, remark.text});
            }
        }
        form.manifest.kernels.push_back(emit::add_tuned_kernel(
            module, kernel, std::move(variants), std::move(stencil), options.rounds_as_written));
    };
    for (const KernelRequest& wanted : request.kernels) {
        passes::DerivativeKernels made = flat_kernels(context, wanted);
        for (ir::Kernel& kernel : made.kernels) add(wanted, laid_out(std::move(kernel), wanted, target));
        form.plan = std::move(made.plan);
    }
    if (allows_fast_math) form.manifest.build_options = "-cl-fast-relaxed-math";
    if (!register_limits.empty() && std::ranges::count(register_limits, 0) == 0) {
        form.manifest.build_options += " " + std::string(manifest::register_limit_option) +
                                       std::to_string(std::ranges::max(register_limits));
    }
    form.source = module.finish();
    return form;
}

std::vector<Schedule> candidate_schedules(const Request& request, const manifest::Target& target) {
    sema::Context context = sema::make_context(request, sema::Form::Tuned);
    const KernelRequest& wanted = request.kernels.at(0);
    return passes::candidate_schedules(laid_out(flat_kernel(context, wanted), wanted, target), target,
                                       inspector_for(context, wanted.name));
}

std::vector<std::string> schedule_families(const manifest::Target& target, bool is_cooperative) {
    return passes::family_labels(target, is_cooperative);
}

Dependence dependence(const Request& request, const manifest::Target& target) {
    sema::Context context = context_for(request, target);
    const KernelRequest& wanted = request.kernels.at(0);
    ir::Kernel kernel = differentiable_kernel(context, wanted);
    Derivative derivative = wanted.derivative.value_or(Derivative{});
    derivative.outputs = passes::Activity(kernel, derivative).dependent_parameters();
    Dependence found{.is_repeatable = analysis::is_repeatable(kernel.function.body),
                     .rows = analysis::find_touched_rows(kernel)};
    found.steps = analysis::extract_steps(found.rows, kernel.formula);
    if (derivative.inputs.empty()) return found;
    found.outputs = derivative.outputs;
    // Where constants go over an input, its adjoint is cleared, and other arrays may say where that is.
    for (const int input : derivative.inputs) {
        if (std::ranges::count(derivative.outputs, input) == 0) derivative.outputs.push_back(input);
    }
    found.needs = passes::needed_in_reverse(std::move(kernel), derivative);
    return found;
}

SimulatedForm simulated_form(const Request& request) {
    sema::Context context = sema::make_context(request, sema::Form::Tuned);
    SimulatedForm form;
    for (const KernelRequest& wanted : request.kernels) {
        context.notes = &form.notes.emplace_back();
        form.manifest.kernels.push_back(analysis::describe_kernel(flat_kernel(context, wanted)));
    }
    return form;
}

manifest::Element result_element(const Request& request) {
    sema::Context context = sema::make_context(request, sema::Form::Tuned);
    return ir::element_of(sema::type_result(context, request.kernels.at(0)));
}

syntax::ParameterType parse_type_string(const std::string& text) {
    return sema::parse_type_string(text);
}

std::vector<std::string> opencl_names() {
    return sema::intrinsic_names("cl");
}

}  // namespace clary::transpiler
