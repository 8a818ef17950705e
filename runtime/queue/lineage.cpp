#include "runtime/queue/lineage.hpp"

#include <algorithm>

namespace clary::runtime {

void Lineage::add(Outcome& outcome, std::size_t begin, std::size_t end) {
    for (Dependence& known : dependences_) {
        // One fault is enough to stop a reader, which keeps the list short while a thread fails repeatedly.
        if (known.outcome->has_unseen_fault() && known.begin <= begin && end <= known.end) return;
        if (known.outcome.get() != &outcome) continue;
        known.begin = std::min(known.begin, begin);
        known.end = std::max(known.end, end);
        return;
    }
    dependences_.push_back({outcome.shared_from_this(), begin, end});
    forget_settled();
}

void Lineage::gather(std::size_t begin, std::size_t end, std::vector<Outcome*>& found) {
    forget_settled();
    for (const Dependence& known : dependences_) {
        if (std::max(begin, known.begin) < std::min(end, known.end) &&
            std::find(found.begin(), found.end(), known.outcome.get()) == found.end()) {
            found.push_back(known.outcome.get());
        }
    }
}

void Lineage::forget_settled() {
    std::erase_if(dependences_, [](const Dependence& known) {
        return known.outcome->is_known && !known.outcome->has_unseen_fault();
    });
    is_empty_.store(dependences_.empty(), std::memory_order_relaxed);
}

}  // namespace clary::runtime
