#include "runtime/queue/lineage.hpp"

#include <algorithm>

namespace clary::runtime {

void Lineage::add(Outcome& outcome, const ByteRange& bytes) {
    for (Dependence& known : dependences_) {
        const ByteRange both{std::min(known.bytes.begin, bytes.begin), std::max(known.bytes.end, bytes.end)};
        // One fault is enough to stop a reader, which keeps the list short while a thread fails repeatedly.
        if (known.outcome->has_unseen_fault() && both == known.bytes) return;
        if (known.outcome.get() != &outcome) continue;
        known.bytes = both;
        return;
    }
    dependences_.push_back({outcome.shared_from_this(), bytes});
    forget_harmless();
}

void Lineage::gather(const ByteRange& bytes, std::vector<Outcome*>& found) {
    forget_harmless();
    for (const Dependence& known : dependences_) {
        if (known.bytes.overlaps(bytes) &&
            std::find(found.begin(), found.end(), known.outcome.get()) == found.end()) {
            found.push_back(known.outcome.get());
        }
    }
}

void Lineage::forget_harmless() {
    std::erase_if(dependences_, [](const Dependence& known) {
        return known.outcome->is_known && !known.outcome->has_unseen_fault();
    });
}

}  // namespace clary::runtime
