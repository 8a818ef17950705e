#include "transpiler/emit/manifest.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "transpiler/analysis/describe_kernel.hpp"
#include "transpiler/emit/functions.hpp"
#include "transpiler/ir/build.hpp"
#include "transpiler/ir/images.hpp"

namespace clary::emit {
namespace {

using manifest::SlotKind;

class KernelWriter {
public:
    KernelWriter(Module& module, const ir::Kernel& kernel, manifest::Stencil stencil, bool rounds_as_written)
        : module_(module),
          described_(analysis::describe_kernel(kernel)),
          rounds_as_written_(rounds_as_written) {
        described_.stencil = std::move(stencil);
    }

    void add(passes::Variant variant) {
        ir::Function function{.body = std::move(variant.body)};
        manifest::Variant described{.entry = module_.claim(described_.name + "_" + variant.label),
                                    .schedule = variant.schedule,
                                    .precondition = variant.precondition,
                                    .items = variant.items,
                                    .group = variant.group,
                                    .axes = variant.axes,
                                    .needs_group = variant.needs_group};
        const bool has_stencil = !described_.stencil.nodes.empty();
        if (has_stencil) described.window = variant.window;
        const auto receive = [&](const ir::VariablePtr& variable, SlotKind kind, int index) {
            function.parameters.push_back(variable);
            described.slots.push_back({kind, index});
            return variable;
        };
        KernelExtras extras{.restrict_pointers = variant.restrict_pointers,
                            .wants_512_bits = variant.wants_512_bits,
                            .rounds_as_written = has_stencil || rounds_as_written_,
                            .site_of = [&](const ir::Statement& check) { return site_of(check); }};
        for (const ir::VariablePtr& variable : received_by(function.body)) {
            const bool is_memory = variable->type.is_pointer() && !variable->cell;
            receive(variable,
                    variable->parameter < 0 ? (is_memory ? SlotKind::Scratch : SlotKind::Step)
                    : is_memory             ? SlotKind::Memory
                                            : SlotKind::Value,
                    variable->parameter < 0 ? variable->step : variable->parameter);
            if (!is_memory || variable->parameter < 0 || variable->type.space == ir::Space::Local) continue;
            const ir::StepIndex offset = variant.formula.number(ir::StepOp::Offset, variable->parameter);
            extras.offsets[variable.get()] =
                ir::read(receive(ir::variable(variable->name + "_start", ir::int64), SlotKind::Step, offset));
        }
        for (const auto& [key, image] : spell_image_reads(function.body)) {
            const auto [parameter, axes] = key;
            const bool has_channels = std::cmp_less(axes, described_.parameters[parameter].rank);
            receive(image, has_channels ? SlotKind::ChannelImage : SlotKind::Image, parameter);
            extras.images[image.get()] = axes;
        }
        module_.memory = analysis::find_memory_use({&function});
        if (ir::contains(function.body, ir::StatementKind::Check)) {
            extras.fault_record = receive(ir::variable("faults", ir::int64.pointer(ir::Space::Global)),
                                          SlotKind::FaultRecord, 0);
            extras.fault_token =
                receive(ir::variable("token", {.scalar = ir::Scalar::UInt32}), SlotKind::FaultToken, 0);
            module_.memory.written.insert(extras.fault_record.get());
        }
        add_kernel(module_, function, described.entry, extras);

        std::vector<ir::StepIndex*> roots{&described.precondition};
        for (int dimension = 0; dimension < 3; ++dimension)
            roots.insert(roots.end(), {&described.items[dimension], &described.group[dimension]});
        for (manifest::Slot& slot : described.slots) {
            if (slot.kind == SlotKind::Step || slot.kind == SlotKind::Scratch) roots.push_back(&slot.index);
        }
        if (manifest::Window& window = described.window; window.axis >= 0)
            roots.insert(roots.end(), {&window.start, &window.stop, &window.unit});
        described.steps = variant.formula.extract(roots);
        described_.variants.push_back(std::move(described));
    }

    manifest::Kernel finish() { return std::move(described_); }

private:
    using Images = std::map<std::pair<int, std::size_t>, ir::VariablePtr>;  ///< By parameter and axes.

    Images spell_image_reads(ir::Block& body) {
        Images images;
        if (!ir::any_expr(body, ir::is_image_read)) return images;
        ir::transform(body, [&](const ir::ExprPtr& expr) {
            if (!ir::is_image_read(*expr)) return expr;
            const auto position = static_cast<int>(expr->integer);
            const manifest::Parameter& parameter = described_.parameters[position];
            ir::VariablePtr& image = images[{position, expr->args.size()}];
            if (!image) image = ir::variable(parameter.name + "_image", ir::int64);
            ir::Exprs at = expr->args;
            if (at.size() == 3) at.push_back(ir::real_constant(ir::float32, 0));
            const auto lanes = static_cast<int>(at.size());
            const std::string sampler =
                module_.sampler_name(parameter.sampling.value_or(manifest::Sampling{}));
            return ir::named(ir::Op::Call, expr->type, "read_imagef",
                             {ir::read(image), ir::named(ir::Op::Symbol, ir::int32, sampler),
                              lanes == 1 ? at[0] : ir::construct(ir::float32.with_lanes(lanes), at)});
        });
        return images;
    }

    int site_of(const ir::Statement& check) {
        const auto [entry, is_new] =
            sites_.try_emplace(check.fault, static_cast<int>(described_.sites.size()));
        if (is_new) {
            const base::Place place = base::place_of(check.location);
            described_.sites.push_back({check.fault->kind, place.filename, place.line, place.source,
                                        check.fault->message, check.fault->is_unsigned,
                                        check.fault->exception});
        }
        return entry->second;
    }

    Module& module_;
    manifest::Kernel described_;
    bool rounds_as_written_;
    std::unordered_map<std::shared_ptr<const ir::Fault>, int> sites_;
};

}  // namespace

std::vector<ir::VariablePtr> received_by(const ir::Block& body) {
    std::vector<ir::VariablePtr> found;
    ir::VariableSet seen;
    ir::for_each_expr(body, [&](const ir::ExprPtr& expr) {
        const ir::VariablePtr& variable = expr->variable;
        if (variable && (variable->parameter >= 0 || variable->step >= 0) &&
            seen.insert(variable.get()).second)
            found.push_back(variable);
    });
    std::stable_sort(found.begin(), found.end(), [](const ir::VariablePtr& a, const ir::VariablePtr& b) {
        return static_cast<unsigned>(a->parameter) < static_cast<unsigned>(b->parameter);
    });
    return found;
}

manifest::Kernel add_tuned_kernel(Module& module, const ir::Kernel& kernel,
                                  std::vector<passes::Variant> variants, manifest::Stencil stencil,
                                  bool rounds_as_written) {
    KernelWriter writer(module, kernel, std::move(stencil), rounds_as_written);
    for (passes::Variant& variant : variants) writer.add(std::move(variant));
    return writer.finish();
}

}  // namespace clary::emit
