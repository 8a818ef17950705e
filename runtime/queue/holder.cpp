#include "runtime/queue/holder.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <system_error>
#include <utility>

#include "runtime/queue/entry_point.hpp"
#include "runtime/queue/events.hpp"
#include "runtime/queue/queue.hpp"
#include "runtime/support/background.hpp"
#include "runtime/support/hooks.hpp"

namespace clary::runtime {
namespace {

/// After a streak that was too short to fuse, the next must reach this before anything is held.
constexpr std::size_t streak_for_trust = 16;
/// While a kernel is being built, the host stays within a few of this many launches of the device.
constexpr std::size_t launches_per_pace = 32;
constexpr std::size_t most_plans = 64;

/// Empty if its launches might be fused.
std::string why_no_stencil(const manifest::Kernel& kernel) {
    if (!kernel.stencil.nodes.empty()) return "";
    return fmt::format("{}() cannot be fused: {}", kernel.name,
                       kernel.stencil.refusal.empty()
                           ? "it is written in C, or was built by an earlier release"
                           : kernel.stencil.refusal);
}

bool uses_exposed_memory(const PreparedLaunch& launch) {
    return std::ranges::any_of(launch.arguments, [](const KernelArgument& argument) {
        return argument.access.allocation != nullptr && argument.access.allocation->is_exposed;
    });
}

}  // namespace

void Holder::launch(const PreparedLaunch& launch, Tag tag, Observer* observer) {
    const manifest::Kernel& kernel = launch.entry->kernel();
    const bool is_stencil = !kernel.stencil.nodes.empty() && !launch.entry->variant().needs_group;
    if (!is_stencil) {
        if (streak_ > 0) {
            interrupt("another kernel");
            intruder_ = launch.entry->shared_kernel();
        }
    } else if (stopped_ == nullptr && follow(launch)) {
        return hold(launch, tag);
    }
    Stream stream(queue_, observer != nullptr);
    if (observer == nullptr) return queue_.enqueue(stream, launch);
    const auto start = std::chrono::steady_clock::now();
    queue_.enqueue(stream, launch);
    const IssuedLaunch issued{launch, tag};
    observer->note({Activity::Kind::Launch,
                    &queue_.hardware_,
                    tag,
                    start,
                    std::chrono::steady_clock::now(),
                    stream.timer(),
                    0,
                    {&issued, 1},
                    0,
                    is_stencil ? why_single() : why_no_stencil(kernel)});
}

bool Holder::follow(const PreparedLaunch& launch) {
    was_exposed_ = uses_exposed_memory(launch);
    if (was_exposed_) {
        interrupt("a launch on memory that NumPy or another library shares");
        return false;
    }
    is_watching_.store(true, std::memory_order_release);
    const std::uint64_t signature = signature_of(launch);
    const Loop::Fit fit = loop_ ? loop_->follow(launch, signature) : Loop::Fit::None;
    if (fit != Loop::Fit::Next && count_ > 0) {
        release();
        end_streak();
    }
    ++streak_;
    if (fit == Loop::Fit::Changed) plan_.reset();
    // A loop that only jumps about may be part of a longer one.
    if (fit == Loop::Fit::Next && count_ > 0) {
        finder_.clear();
    } else if (look_for_loop(signature, fit); !loop_ || fit == Loop::Fit::None || !loop_->is_settled()) {
        return false;
    }
    // The setting may change as a program runs.
    if (count_ == 0 && loop_->is_at_start() && (streak_ <= loop_->length() || !plan_ || plan_->is_ready())) {
        mode_ = fuse_mode();
        if (mode_ == FuseMode::Never) {
            plan_.reset();
        } else if (!plan_ || plan_->mode() != mode_) {
            find_plan();
        }
    }
    if (!plan_) return false;
    if (count_ > 0) return true;
    plan_->note_launch();
    if (plan_->preparation().valid()) {
        if (mode_ == FuseMode::Always) is_pause_due_ = true;
        if (streak_ % launches_per_pace == 0) pace(2);
    }
    return plan_->is_ready() && loop_->is_at_start() && (is_trusted_ || streak_ >= streak_for_trust);
}

void Holder::look_for_loop(std::uint64_t signature, Loop::Fit fit) {
    const std::vector<std::uint64_t> signatures = finder_.add(signature);
    if (signatures.empty() || fit == Loop::Fit::Next ||
        (fit == Loop::Fit::Changed && signatures.size() == loop_->length()))
        return;
    loop_.emplace(signatures);
    plan_.reset();
    is_trusted_ = true;
}

void Holder::find_plan() {
    if (plans_.size() >= most_plans) {
        // Dropping one that is being prepared would wait for it.
        std::erase_if(plans_, [](const auto& entry) { return !entry.second->is_busy(); });
    }
    const std::string key = loop_->key() + (mode_ == FuseMode::Always ? "!" : "");
    if (!plans_.contains(key))
        plans_.emplace(key, std::make_shared<FusionPlan>(loop_->cycle(), mode_, queue_.hardware_, builder));
    plan_ = plans_.at(key);
}

void Holder::hold(const PreparedLaunch& launch, Tag tag) {
    if (count_ == held_.size()) held_.emplace_back();
    held_[count_].launch = launch;
    held_[count_].tag = tag;
    if (++count_ >= plan_->batch() + plan_->launches_to_time()) return release();
    if (count_ > 1) return;
    if (std::exchange(is_asleep_, false)) wake_.notify_one();
    if (watcher_.joinable()) return;
    expect_background();
    try {
        watcher_ = std::thread(&Holder::watch, this);
    } catch (const std::system_error&) {
        stop("no thread could be started to watch over held launches");
    }
}

void Holder::release() noexcept {
    if (count_ == 0) return;
    ++releases_;
    const std::span<IssuedLaunch> launches(held_.data(), std::exchange(count_, 0));
    const std::shared_ptr<Observer> observer = current_observer();
    const std::size_t done =
        run_fused(launches.first(launches.size() - launches.size() % loop_->length()), observer.get());
    run_singly(launches.subspan(done), false, observer.get(),
               plan_->is_ready() ? "too few launches were left to fuse before something else came"
                                 : plan_->reason());
    for (IssuedLaunch& issued : launches) issued.launch.entry.reset();
}

/// Returns how many of the first it has run.
std::size_t Holder::run_fused(std::span<const IssuedLaunch> launches, Observer* observer) {
    const std::size_t timed = plan_->launches_to_time();
    if (launches.size() < timed + plan_->fewest()) return 0;
    std::size_t done = timed;
    const DeviceTimer singly =
        run_singly(launches.first(timed), true, observer, "it was timed singly, to see whether fusing pays");
    try {
        Activity activity{Activity::Kind::Fused, &queue_.hardware_, launches[timed].tag,
                          std::chrono::steady_clock::now()};
        {
            Stream stream(queue_, timed > 0 || observer != nullptr);
            const FusedRun::Progress progress =
                fused_run_.run(stream, *plan_, launches.subspan(timed), loop_->length());
            done += progress.launches;
            if (progress.launches == 0) return done;
            fused_ += progress.launches;
            if (timed > 0 || observer != nullptr) activity.timer = stream.timer();
            activity.launches = launches.subspan(timed, progress.launches);
            activity.passes = progress.passes;
        }
        activity.end = std::chrono::steady_clock::now();
        if (observer != nullptr) observer->note(activity);
        if (timed > 0) plan_->start_trial({singly, timed}, {activity.timer, activity.launches.size()});
        // A CPU's batch is hundreds of commands.
        if (timed > 0 || plan_->wavefront) pace(timed > 0 ? 0 : 2);
    } catch (const Error& error) {
        plan_->rest(fmt::format("a call of the driver failed: {}", error.what()));
    }
    return done;
}

DeviceTimer Holder::run_singly(std::span<const IssuedLaunch> launches, bool is_timed, Observer* observer,
                               std::string_view why) {
    std::optional<Stream> stream;
    DeviceTimer first;
    for (const IssuedLaunch& issued : launches) {
        const auto start = std::chrono::steady_clock::now();
        try {
            if (!stream || observer != nullptr) stream.emplace(queue_, is_timed || observer != nullptr);
        } catch (const Error&) {
            stream.emplace(queue_, false);  // The launch matters more than its time.
        }
        queue_.enqueue_held(*stream, issued.launch);
        if (is_timed && !first) first = stream->timer();
        if (observer == nullptr) continue;
        observer->note({Activity::Kind::Launch,
                        &queue_.hardware_,
                        issued.tag,
                        start,
                        std::chrono::steady_clock::now(),
                        stream->timer(),
                        0,
                        {&issued, 1},
                        0,
                        why});
    }
    if (!first || !stream) return {};
    return [first, last = stream->timer()]() -> std::optional<DeviceInterval> {
        const std::optional<DeviceInterval> from = first(), to = last();
        return from && to ? std::optional(DeviceInterval{from->queued, from->start, to->end}) : std::nullopt;
    };
}

void Holder::end_streak() {
    if (plan_ && plan_->is_ready() && streak_ > 0 && mode_ != FuseMode::Always)
        is_trusted_ = streak_ >= plan_->fewest() + plan_->launches_to_time();
    streak_ = 0;
}

void Holder::interrupt(const char* cause) noexcept {
    release();
    if (streak_ > 0) {
        cause_ = cause;
        intruder_.reset();
    }
    end_streak();
    finder_.clear();
    is_watching_ = loop_.has_value();
}

void Holder::forget(cl_mem memory, const char* cause) noexcept {
    if (!loop_ || !loop_->uses(memory)) return;
    interrupt(cause);
    loop_.reset();
    plan_.reset();
}

void Holder::stop(const char* reason) noexcept {
    interrupt(reason);
    stopped_ = reason;
    loop_.reset();
    plan_.reset();
    is_watching_ = false;
    wake_.notify_one();
}

std::string Holder::why_single() const {
    if (stopped_ != nullptr) return stopped_;
    if (mode_ == FuseMode::Never) return "CLARY_FUSE is 0";
    if (was_exposed_)
        return "NumPy or another library shares its memory. Keep the arrays on the device, in Clary's own";
    if (plan_ && !plan_->is_ready()) return plan_->reason();
    if (cause_ != nullptr && streak_ < 4 * fusion::limits::longest_cycle) {
        return intruder_
                   ? fmt::format(
                         "it takes turns with {}(), which cannot be fused with it. Run that less often, such "
                         "as every 50 steps",
                         intruder_->name)
                   : fmt::format("{} comes between its repeats. Do that less often, such as every 50 steps",
                                 cause_);
    }
    return loop_
               ? "the loop had only just begun"
               : "no short cycle of launches on the same arrays had shown itself. Make the arrays before the "
                 "loop, and swap them";
}

FusionStatus Holder::status() const {
    return {fused_, plan_ && plan_->is_undecided(), why_single()};
}

void Holder::pace(std::size_t ahead) {
    paces_.push_back(queue_.marker());
    for (; paces_.size() > ahead; paces_.pop_front()) {
        pause_ = paces_.front();
        is_pause_due_ = true;
    }
}

void Holder::pause() {
    std::unique_lock lock(queue_.mutex_);
    is_pause_due_ = false;
    const cl::Event event = std::exchange(pause_, cl::Event());
    const std::shared_future<void> build =
        plan_ && mode_ == FuseMode::Always ? plan_->preparation() : std::shared_future<void>();
    lock.unlock();
    if (event() != nullptr && !has_completed(event)) queue_.wait_for(event);
    if (build.valid()) run_blocking([&] { build.wait(); });
}

void Holder::watch() {
    constexpr int ticks_before_sleep = 100;
    std::unique_lock lock(queue_.mutex_);
    cl::Event earlier_work;  // Ends when the device has nothing to do but the launches held at `seen`.
    std::uint64_t seen = 0;
    for (int idle = 0; stopped_ == nullptr;) {
        if (idle >= ticks_before_sleep) {
            is_asleep_ = true;
            wake_.wait(lock, [&] { return !is_asleep_ || stopped_ != nullptr; });
        }
        wake_.wait_for(lock, std::chrono::milliseconds(mode_ == FuseMode::Always ? 100 : 1));
        idle = count_ == 0 ? idle % ticks_before_sleep + 1 : 0;
        // Most batches fill within a tick, and cost the driver nothing here.
        if (count_ == 0 || std::exchange(seen, releases_ + 1) != releases_ + 1) {
            earlier_work = cl::Event();
            continue;
        }
        const bool is_running = run_as_background([&] {
            try {
                if (earlier_work() == nullptr) {
                    earlier_work = queue_.marker();
                    queue_.flush();
                }
                if (!has_completed(earlier_work)) return;
                interrupt("a pause of the host");
                queue_.flush();
            } catch (const Error&) {
                interrupt("a failure of the driver");
            }
        });
        if (!is_running) break;
    }
}

void Holder::close() noexcept {
    if (watcher_.joinable()) watcher_.join();
    plans_.clear();
}

}  // namespace clary::runtime
