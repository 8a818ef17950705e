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
#include "runtime/support/system.hpp"

namespace clary::runtime {
namespace {

/// After a streak that was too short to fuse, the next must reach this before anything is held.
constexpr std::size_t streak_for_trust = 16;
/// While a kernel is being built, the host stays within a few of this many launches of the device.
constexpr std::size_t launches_per_pace = 32;
constexpr std::size_t most_loops = 6;
constexpr std::size_t most_plans = 64;

constexpr const char* is_left_over = "it was one of the few launches before or after a fused run";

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

/// Tells of a launch that has just been enqueued by itself, and why it was not fused.
void note_single(Observer& observer, const Hardware& hardware, const IssuedLaunch& issued,
                 std::chrono::steady_clock::time_point start, Stream& stream, std::string_view why) {
    observer.note({Activity::Kind::Launch,
                   &hardware,
                   issued.tag,
                   start,
                   std::chrono::steady_clock::now(),
                   stream.timer(),
                   0,
                   {&issued, 1},
                   0,
                   why});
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
    note_single(*observer, queue_.hardware_, {launch, tag}, start, stream,
                is_stencil ? why_single() : why_no_stencil(kernel));
}

bool Holder::follow(const PreparedLaunch& launch) {
    was_exposed_ = uses_exposed_memory(launch);
    if (was_exposed_) {
        interrupt("a launch on memory that NumPy or another library shares");
        return false;
    }
    is_watching_.store(true, std::memory_order_release);
    if (finder_.count() == 0) is_reopened_ = std::exchange(opener_, launch.entry.get()) == launch.entry.get();
    const bool is_in_loop = find_loop(launch);
    ++streak_;
    if (count_ > 0) {
        ++unnoted_;
        return true;
    }
    if (!is_in_loop) {
        plan_.reset();
        return false;
    }
    auto& [loop, plan, is_trusted] = loops_.front();
    // The setting may change as a program runs.
    if (loop.is_at_start() && (streak_ <= loop.length() || !plan || plan->is_ready())) {
        mode_ = fuse_mode();
        if (!plan || plan->mode() != mode_) plan = mode_ == FuseMode::Never ? nullptr : plan_for(loop);
    }
    if (plan_ != plan) plan_ = plan;
    if (!plan) return false;
    plan->note_launches(std::exchange(unnoted_, 0) + 1);
    if (plan->kernel().preparation().valid()) {
        if (mode_ == FuseMode::Always) is_pause_due_ = true;
        if (++unpaced_ % launches_per_pace == 0) pace(2);
    }
    return plan->is_ready() && loop.is_at_start() && (is_trusted || streak_ >= streak_for_trust);
}

bool Holder::find_loop(const PreparedLaunch& launch) {
    const std::uint64_t signature = signature_of(launch);
    const std::size_t length = finder_.add(signature);
    Loop::Fit fit = Loop::Fit::None;
    auto known = loops_.begin();
    while (known != loops_.end() && (fit = known->loop.follow(launch, signature)) == Loop::Fit::None) ++known;
    if (fit == Loop::Fit::Next && known == loops_.begin()) return known->loop.is_settled();
    release();
    end_streak();
    if (fit != Loop::Fit::None) loops_.splice(loops_.begin(), loops_, known);
    if (fit == Loop::Fit::Changed) known->plan.reset();
    // Launches that keep coming out of turn may be those of a longer cycle.
    if (length > 0 && (fit != Loop::Fit::Changed || length != known->loop.length())) {
        loops_.push_front({Loop(finder_.latest(length))});
        if (loops_.size() > most_loops) loops_.pop_back();
        return false;
    }
    return fit != Loop::Fit::None && known->loop.is_settled();
}

std::shared_ptr<FusionPlan> Holder::plan_for(const Loop& loop) {
    if (plans_.size() >= most_plans) {
        // Dropping one that is being prepared would wait for it.
        std::erase_if(plans_, [](const auto& entry) {
            return entry.second.use_count() == 1 && !entry.second->kernel().is_busy();
        });
    }
    const std::string key = loop.key() + (mode_ == FuseMode::Always ? "!" : "");
    if (!plans_.contains(key))
        plans_.emplace(
            key, std::make_shared<FusionPlan>(loop.cycle(), mode_,
                                              FusionDevice{queue_.hardware_, queue_.context_, builder}));
    return plans_.at(key);
}

void Holder::hold(const PreparedLaunch& launch, Tag tag) {
    if (count_ == 0) threads_.clear();
    if (const std::uint64_t thread = system::this_thread().serial; std::ranges::count(threads_, thread) == 0)
        threads_.push_back(thread);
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
    const std::size_t done = run_fused(
        launches.first(launches.size() - launches.size() % loops_.front().loop.length()), observer.get());
    run_singly(launches.subspan(done), false, observer.get(),
               plan_->is_ready() ? is_left_over : plan_->reason());
    for (IssuedLaunch& issued : launches) issued.launch.entry.reset();
}

/// Returns how many of the first it has run.
std::size_t Holder::run_fused(std::span<const IssuedLaunch> launches, Observer* observer) {
    const std::size_t timed = plan_->launches_to_time();
    if (launches.size() < timed + plan_->fewest()) return 0;
    if (plan_->is_in_doubt()) return run_both_ways(launches, observer);
    std::size_t done = timed;
    const DeviceTimer singly =
        run_singly(launches.first(timed), true, observer, "it was timed singly, to see whether fusing pays");
    try {
        Activity activity{Activity::Kind::Fused, &queue_.hardware_, launches[timed].tag,
                          std::chrono::steady_clock::now()};
        {
            Stream stream(queue_, timed > 0 || observer != nullptr);
            const FusedRun::Progress progress =
                fused_run_.run(stream, *plan_, launches.subspan(timed), loops_.front().loop.length());
            done += progress.launches;
            if (progress.launches == 0) return done;
            fused_ += progress.launches;
            if (timed > 0 || observer != nullptr) activity.timer = stream.timer();
            activity.launches = launches.subspan(timed, progress.launches);
            activity.passes = progress.passes;
        }
        activity.end = std::chrono::steady_clock::now();
        if (observer != nullptr) observer->note(activity);
        if (timed > 0)
            plan_->payoff().start_trial({singly, timed}, {activity.timer, activity.launches.size()});
        // A CPU's batch is hundreds of commands.
        if (timed > 0 || plan_->wavefront() != nullptr) pace(timed > 0 ? 0 : 2);
    } catch (const Error& error) {
        plan_->payoff().rest(fmt::format("a call of the driver failed: {}", error.what()));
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
        if (observer != nullptr) note_single(*observer, queue_.hardware_, issued, start, *stream, why);
    }
    if (!first || !stream) return {};
    return [first, last = stream->timer()]() -> std::optional<DeviceInterval> {
        const std::optional<DeviceInterval> from = first(), to = last();
        return from && to ? std::optional(DeviceInterval{from->queued, from->start, to->end}) : std::nullopt;
    };
}

void Holder::end_streak() {
    if (plan_ && plan_->is_ready() && streak_ > 0 && mode_ != FuseMode::Always)
        loops_.front().is_trusted = streak_ >= plan_->fewest() + plan_->launches_to_time();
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
    is_watching_ = !loops_.empty();
}

void Holder::forget(cl_mem memory, const char* cause) noexcept {
    const auto uses_it = [&](const KnownLoop& known) { return known.loop.uses(memory); };
    if (!loops_.empty() && uses_it(loops_.front())) {
        interrupt(cause);
        plan_.reset();
    }
    loops_.remove_if(uses_it);
}

void Holder::stop(const char* reason) noexcept {
    interrupt(reason);
    stopped_ = reason;
    loops_.clear();
    plan_.reset();
    is_watching_ = false;
    wake_.notify_one();
}

std::string Holder::why_single() const {
    if (stopped_ != nullptr) return stopped_;
    if (system::setting("CLARY_FUSE") == "0") return "CLARY_FUSE is 0";
    if (was_exposed_)
        return "NumPy or another library shares its memory. Keep the arrays on the device, in Clary's own";
    if (plan_ && !plan_->is_ready()) return plan_->reason();
    if (plan_ && loops_.front().is_trusted) return is_left_over;
    if (is_reopened_ && cause_ != nullptr && finder_.count() < 3 * fusion::limits::longest_cycle) {
        return intruder_
                   ? fmt::format(
                         "it takes turns with {}(), which cannot be fused with it. Run that less often, such "
                         "as every 50 steps",
                         intruder_->name)
                   : fmt::format("{} comes between its repeats. Do that less often, such as every 50 steps",
                                 cause_);
    }
    if (plan_)
        return "other launches come between its repeats. Make those less often, such as every 50 steps";
    return finder_.count() < 3 * fusion::limits::longest_cycle
               ? "it repeats too few times in a row to be seen as a loop"
               : "its launches form no short cycle on the same arrays. Make the arrays before the loop, and "
                 "swap them";
}

FusionStatus Holder::status() const {
    const KnownLoop* latest = loops_.empty() ? nullptr : &loops_.front();
    const bool is_undecided =
        latest != nullptr && latest->is_trusted && latest->plan && latest->plan->is_undecided();
    return {fused_, is_undecided, why_single()};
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
        plan_ && mode_ == FuseMode::Always ? plan_->kernel().preparation() : std::shared_future<void>();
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
