#include "runtime/fusion/changing_checks.hpp"

#include <algorithm>
#include <utility>

#include "runtime/fusion/pieces.hpp"

namespace clary::runtime::fusion {
namespace {

bool is_followed(const manifest::Node& node) {
    return node.op != manifest::NodeOp::Opaque && node.op != manifest::NodeOp::Load;
}

}  // namespace

ChangingChecks::ChangingChecks(CycleLaunch launch, const Input& input) : launch_(std::move(launch)) {
    const std::vector<manifest::Node>& nodes = launch_.nodes();
    std::vector<bool> changes(nodes.size());
    for (int index = 0; launch_.may_fault && index < std::ssize(nodes); ++index) {
        const manifest::Node& node = nodes[index];
        changes[index] = is_input(node)
                             ? is_integer(node.scalar) && !launch_.steady[index]
                             : is_followed(node) && std::ranges::any_of(node.operands, [&](int operand) {
                                   return changes[operand];
                               });
        if (changes[index] && node.op == manifest::NodeOp::Fault) checks_.push_back(index);
    }
    find_needed();
    checks_ = passed_by(input);
    find_needed();
}

void ChangingChecks::find_needed() {
    std::vector<bool> is_needed(launch_.nodes().size());
    for (const int check : checks_) is_needed[check] = true;
    needed_.clear();
    for (int index = static_cast<int>(is_needed.size()) - 1; index >= 0; --index) {
        if (!is_needed[index] || !is_followed(launch_.nodes()[index])) continue;
        needed_.push_back(index);
        for (const int operand : launch_.nodes()[index].operands) is_needed[operand] = true;
    }
    std::ranges::reverse(needed_);
}

std::vector<int> ChangingChecks::passed_by(const Input& input) {
    for (const int index : needed_) {
        const manifest::Node& node = launch_.nodes()[index];
        if (is_input(node) && is_integer(node.scalar)) launch_.steady[index] = input(node);
    }
    const Piece whole = run_uncut(launch_, needed_);
    std::vector<int> passed = checks_;
    std::erase_if(passed, [&](int check) { return !whole.rules_out(check); });
    return passed;
}

bool ChangingChecks::are_passed_by(const Input& input) {
    return checks_.empty() || passed_by(input).size() == checks_.size();
}

}  // namespace clary::runtime::fusion
