#include "runtime/queue/faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <set>
#include <utility>

#include "runtime/support/error.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

/// Further records arrive in plain memory, which is slower.
constexpr std::size_t pinned_records = 64;

bool is_this_thread(const system::Thread& thread) {
    return thread.serial == system::this_thread().serial;
}

}  // namespace

const Faults::Handle& Faults::Command::record() {
    const Record& record = faults_.open_record();
    faults_.inputs_.push_back(record.outcome.get());
    return record.handle;
}

void Faults::Command::writes(const Access& access) {
    for (Outcome* outcome : faults_.inputs_) access.lineage->add(*outcome, access.begin, access.end);
}

Faults::Faults(cl_context context, Queue& queue, bool pinned) : context_(context), queue_(queue) {
    if (!pinned) return;
    // Now, because mapping waits for the queue.
    constexpr std::size_t size = sizeof(manifest::FaultRecord);
    pinned_mailboxes_ = std::make_unique<Pinned>(context, queue.handle(), pinned_records * size);
    for (std::size_t index = 0; index < pinned_records; ++index)
        idle_.emplace_back().mailbox = pinned_mailboxes_->data + index * size;
}

std::shared_ptr<FaultSource> Faults::enroll(const manifest::Kernel& kernel) {
    const std::lock_guard lock(mutex_);
    if (open_.empty() && fetching_.empty())
        std::erase_if(sources_, [](const auto& entry) { return entry.second.use_count() == 1; });
    auto source = std::make_shared<FaultSource>();
    source->token = ++last_token_;
    source->kernel = kernel.name;
    source->sites = kernel.sites;
    sources_.emplace(source->token, source);
    return source;
}

Faults::Record& Faults::open_record() {
    for (Record& record : open_) {
        if (is_this_thread(record.outcome->thread)) return record;
    }
    Record& record = idle_.empty() ? idle_.emplace_front() : idle_.front();
    if (record.handle.memory() == nullptr) {
        manifest::FaultRecord empty{};
        cl_int status = CL_SUCCESS;
        record.handle = {cl::Buffer(clCreateBuffer(context_, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                                   sizeof empty, &empty, &status)),
                         ++last_serial_};
        check(status, "clCreateBuffer");
    }
    record.outcome = std::make_shared<Outcome>();
    open_.splice(open_.begin(), idle_, idle_.begin());
    return record;
}

std::optional<Faults::Fetches> Faults::start_fetches() {
    const std::lock_guard lock(mutex_);
    if (open_.empty() && fetching_.empty()) return std::nullopt;
    cl::Event last;
    while (!open_.empty()) {
        Record& record = open_.back();
        check(clEnqueueReadBuffer(queue_.handle(), record.handle.memory(), CL_FALSE, 0,
                                  sizeof(manifest::FaultRecord), record.mailbox, 0, nullptr,
                                  open_.size() == 1 ? &last() : nullptr),
              "clEnqueueReadBuffer");
        record.fetch = ++fetches_;
        fetching_.splice(fetching_.end(), open_, std::prev(open_.end()));
    }
    return Fetches{fetches_, std::move(last)};
}

void Faults::end_fetches(std::uint64_t count) {
    const std::lock_guard lock(mutex_);
    while (!fetching_.empty() && fetching_.front().fetch <= count) {
        Record& record = fetching_.front();
        // To the front, so that a thread that is alone keeps its record, and need not set that argument.
        idle_.splice(idle_.begin(), fetching_, fetching_.begin());
        const std::shared_ptr<Outcome> outcome = std::move(record.outcome);
        outcome->is_known = true;
        manifest::FaultRecord contents{};
        std::memcpy(&contents, record.mailbox, sizeof contents);
        if (contents.site_plus_one == 0) continue;
        record.handle = {};
        outcome->fault = describe(contents);
        std::erase_if(failures_, [&](const std::shared_ptr<Outcome>& earlier) {
            return earlier->was_raised && earlier->thread.serial == outcome->thread.serial;
        });
        failures_.push_back(outcome);
    }
}

bool Faults::collect() {
    const std::optional<Fetches> fetches = start_fetches();
    if (!fetches) return false;
    queue_.drain(fetches->last);
    end_fetches(fetches->count);
    return true;
}

void Faults::collect_plainly() {
    const std::optional<Fetches> fetches = start_fetches();
    if (!fetches) return;
    check(clFinish(queue_.handle()), "clFinish");
    end_fetches(fetches->count);
}

void Faults::raise(const Access& read) {
    const std::lock_guard lock(mutex_);
    std::optional<Fault> first;
    const auto take = [&](Outcome& outcome) {
        if (!first) first = outcome.fault;
        outcome.was_raised = true;
    };
    for (const std::shared_ptr<Outcome>& outcome : failures_) {
        if (is_this_thread(outcome->thread)) take(*outcome);
    }
    if (!first && read.lineage != nullptr) {
        inputs_.clear();
        read.lineage->gather(read.begin, read.end, inputs_);
        for (Outcome* outcome : inputs_) {
            if (outcome->fault) take(*outcome);
        }
    }
    const auto is_over = [](const system::Thread& thread) {
        return is_this_thread(thread) || system::has_ended(thread);
    };
    for (const Fault& fault : take_failures(is_over)) report_unseen(fault);
    if (first) throw Fault(*first);
}

std::vector<Fault> Faults::take_unseen() {
    const std::lock_guard lock(mutex_);
    return take_failures([](const system::Thread&) { return true; });
}

std::vector<Fault> Faults::take_failures(bool (*chosen)(const system::Thread& thread)) {
    std::vector<Fault> unseen;
    std::set<std::uint64_t> threads;
    std::erase_if(failures_, [&](const std::shared_ptr<Outcome>& outcome) {
        if (!chosen(outcome->thread)) return false;
        if (!outcome->was_raised && threads.insert(outcome->thread.serial).second)
            unseen.push_back(*outcome->fault);
        return true;
    });
    return unseen;
}

Fault Faults::describe(const manifest::FaultRecord& record) const {
    const auto found = sources_.find(record.token);
    const std::size_t index = static_cast<std::uint32_t>(record.site_plus_one) - 1;
    if (found == sources_.end() || index >= found->second->sites.size()) {
        throw Error(
            ErrorKind::Device,
            "The device's fault record was overwritten: an unchecked kernel has written out of bounds.");
    }
    const FaultSource& source = *found->second;
    const manifest::FaultSite& site = source.sites[index];
    std::string cause = site.message.front();
    for (std::size_t piece = 1; piece < site.message.size(); ++piece) {
        const std::int64_t value = record.values.at(piece - 1);
        cause += site.is_unsigned && piece == 1 ? std::to_string(static_cast<std::uint64_t>(value))
                                                : std::to_string(value);
        cause += site.message[piece];
    }
    // The last launch may not be the one that failed, so no id but zero is ever left out.
    std::vector<std::int64_t> work_item(record.work_item.begin(), record.work_item.end());
    while (std::ssize(work_item) > source.grid_rank && work_item.back() == 0) work_item.pop_back();
    std::vector<std::string> ids;
    ids.reserve(work_item.size());
    for (const std::int64_t id : work_item) ids.push_back(std::to_string(id));

    std::string message = fmt::format("{}\n  File \"{}\", line {}, in kernel {}, work-item ({})", cause,
                                      site.filename, site.line, source.kernel, join(ids, ", "));
    if (!trim(site.source).empty()) message += fmt::format("\n    {}", trim(site.source));
    return {message, site, std::move(work_item)};
}

}  // namespace clary::runtime
