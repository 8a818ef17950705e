#include "runtime/queue/observer.hpp"

#include <mutex>
#include <utility>

namespace clary::runtime {
namespace {

struct ObserverSlot {
    std::mutex mutex;
    std::shared_ptr<Observer> observer;
};

ObserverSlot& observer_slot() {
    static ObserverSlot& slot =
        *new ObserverSlot;  // Never destroyed: a user's static may close a device later.
    return slot;
}

thread_local bool is_in_observed_call = false;

}  // namespace

std::atomic<bool> has_observer = false;

void set_observer(std::shared_ptr<Observer> observer) {
    const std::lock_guard lock(observer_slot().mutex);
    has_observer = observer != nullptr;
    observer.swap(observer_slot().observer);
}

std::shared_ptr<Observer> installed_observer() {
    const std::lock_guard lock(observer_slot().mutex);
    return observer_slot().observer;
}

ObservedCall::ObservedCall(Activity::Kind kind, const Hardware& hardware, std::size_t bytes,
                           std::string_view text, bool has_caller) {
    std::shared_ptr<Observer> observer = current_observer();
    if (!observer || is_in_observed_call) return;
    activity = {.kind = kind,
                .hardware = &hardware,
                .tag = has_caller ? observer->tag() : 0,
                .bytes = bytes,
                .text = text};
    activity.start = std::chrono::steady_clock::now();
    observer_ = std::move(observer);
    is_in_observed_call = true;
}

ObservedCall::~ObservedCall() {
    if (!observer_) return;
    is_in_observed_call = false;
    activity.end = std::chrono::steady_clock::now();
    observer_->note(activity);
}

}  // namespace clary::runtime
