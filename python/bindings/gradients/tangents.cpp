#include "python/bindings/gradients/tangents.hpp"

namespace clary::bindings {

Located Tangents::shadow_of(const Use& use) {
    BufferPtr& shadow = shadows_[use.buffer];
    if (!shadow) shadow = allocate_zeros(buffers_[use.buffer].device, buffers_[use.buffer].size);
    return {shadow};
}

void Tangents::run(TracedOperation& operation, Buffers buffers) {
    const std::vector<Use>& uses = operation.uses;
    if (const auto* effect = std::get_if<Effect>(&operation.work)) return (*effect)(buffers);
    if (const auto* rule = std::get_if<Rule>(&operation.work)) {
        std::vector<Located> places(uses.size());
        for (std::size_t position = 0; position < uses.size(); ++position) {
            if (position < rule->read_count) {
                places[position] = {buffers[position]};
            } else if (uses[position].is_input || uses[position].is_output) {
                places[position] = shadow_of(uses[position]);
            }
        }
        const Untraced untraced;
        return rule->call(uses, places);
    }
    const KernelCall& call = std::get<KernelCall>(operation.work);
    Parameters outputs;
    for (const Use& use : uses) {
        if (use.is_output || (use.is_input && use.writes)) outputs.push_back(use.parameter);
    }
    if (outputs.empty()) return call.launch(*call.primal, uses, {});
    std::vector<runtime::Argument> shadows;
    for (const Use& use : uses) {
        if (use.is_input || use.is_output) shadows.emplace_back(use.argument(shadow_of(use)));
    }
    call.launch(call.dependence->derivative(call.entry, Mode::Forward, outputs), uses, {}, shadows);
}

void Tangents::on_allocation(BufferId) {
    std::erase_if(shadows_, [&](const auto& shadow) { return buffers_[shadow.first].original.expired(); });
}

}  // namespace clary::bindings
