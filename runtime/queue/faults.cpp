#include "runtime/queue/faults.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <set>
#include <utility>

#include "runtime/support/error.hpp"
#include "runtime/support/text.hpp"

namespace clary::runtime {
namespace {

bool is_this_thread(const system::Thread& thread) {
    return thread.serial == system::this_thread().serial;
}

}  // namespace

const Faults::Handle& Faults::Trace::record(const Wiring& wiring) {
    const Record& record = faults_.open_record(wiring);
    faults_.inputs_.push_back(record.outcome.get());
    return record.handle;
}

void Faults::Trace::writes(const Access& access) {
    if (access.lineage == nullptr) return;
    for (Outcome* outcome : faults_.inputs_) access.lineage->add(*outcome, access.bytes);
}

void Faults::fetch_into(std::span<std::byte> host) {
    constexpr std::size_t size = sizeof(manifest::FaultRecord);
    for (; host.size() >= size; host = host.subspan(size)) idle_.emplace_back().host = host.data();
}

std::shared_ptr<FaultSource> Faults::add_source(std::shared_ptr<const manifest::Kernel> kernel) {
    if (!has_records_in_use())
        std::erase_if(sources_, [](const auto& entry) { return entry.second.use_count() == 1; });
    const std::uint32_t token = ++last_token_;
    return sources_[token] =
               std::make_shared<FaultSource>(FaultSource{token, std::move(kernel), blamed_lines});
}

Faults::Record& Faults::open_record(const Wiring& wiring) {
    for (Record& record : open_) {
        if (record.token == wiring.token && is_this_thread(record.outcome->thread)) return record;
    }
    if (const auto own = std::ranges::find(idle_, wiring.token, &Record::token); own != idle_.end())
        idle_.splice(idle_.begin(), idle_, own);
    Record& record = idle_.empty() ? idle_.emplace_front() : idle_.front();
    if (std::exchange(record.token, wiring.token) != wiring.token) record.handle = {};
    if (record.handle.memory() == nullptr) {
        manifest::FaultRecord empty{};
        cl_int status = CL_SUCCESS;
        record.handle = {cl::Buffer(clCreateBuffer(context_, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR,
                                                   sizeof empty, &empty, &status)),
                         ++last_serial_};
        check(status, "clCreateBuffer");
    }
    if (wiring.connect) wiring.connect(record.handle);
    record.outcome = std::make_shared<Outcome>();
    open_.splice(open_.begin(), idle_, idle_.begin());
    return record;
}

std::uint64_t Faults::start_fetches(
    const std::function<void(cl_mem record, void* host, bool is_last)>& read) {
    while (!open_.empty()) {
        Record& record = open_.back();
        read(record.handle.memory(), record.host, open_.size() == 1);
        record.fetch = ++fetches_;
        fetching_.splice(fetching_.end(), open_, std::prev(open_.end()));
    }
    return fetches_;
}

void Faults::end_fetches(std::uint64_t count) {
    while (!fetching_.empty() && fetching_.front().fetch <= count) {
        Record& record = fetching_.front();
        // To the front, so that a thread that is alone keeps its record, and need not set that argument.
        idle_.splice(idle_.begin(), fetching_, fetching_.begin());
        const std::shared_ptr<Outcome> outcome = std::move(record.outcome);
        outcome->is_known = true;
        manifest::FaultRecord contents{};
        std::memcpy(&contents, record.host, sizeof contents);
        if (contents.site_plus_one == 0) continue;
        record.handle = {};
        outcome->fault = describe(contents);
        std::erase_if(failures_, [&](const std::shared_ptr<Outcome>& earlier) {
            return earlier->was_raised && earlier->thread.serial == outcome->thread.serial;
        });
        failures_.push_back(outcome);
    }
}

void Faults::raise(const Access& read) {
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
        read.lineage->gather(read.bytes, inputs_);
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
    if (found == sources_.end() || index >= found->second->kernel->sites.size()) {
        throw Error(
            ErrorKind::Device,
            "The device's fault record was overwritten: an unchecked kernel has written out of bounds.");
    }
    const FaultSource& source = *found->second;
    const manifest::FaultSite& site = source.kernel->sites[index];
    std::string cause = site.message.front();
    for (std::size_t piece = 1; piece < site.message.size(); ++piece) {
        const std::int64_t value = record.values.at(piece - 1);
        cause += site.is_unsigned && piece == 1 ? std::to_string(static_cast<std::uint64_t>(value))
                                                : std::to_string(value);
        // The caller does not know the kernel's arrays, nor how their axes lie.
        const bool names_array =
            source.blamed != nullptr && site.message[piece].starts_with(" is out of bounds");
        cause += names_array ? " is out of bounds for an axis with size " : site.message[piece];
    }
    // The last launch may not be the one that failed, so no id but zero is ever left out.
    std::vector<std::int64_t> work_item(record.work_item.begin(), record.work_item.end());
    while (std::ssize(work_item) > source.grid_rank && work_item.back() == 0) work_item.pop_back();
    if (source.blamed != nullptr) return {cause + *source.blamed, site, std::move(work_item)};
    std::vector<std::string> ids;
    ids.reserve(work_item.size());
    for (const std::int64_t id : work_item) ids.push_back(std::to_string(id));

    std::string message = fmt::format("{}\n  File \"{}\", line {}, in kernel {}, work-item ({})", cause,
                                      site.filename, site.line, source.kernel->name, join(ids, ", "));
    if (!trim(site.source).empty()) message += fmt::format("\n    {}", trim(site.source));
    return {message, site, std::move(work_item)};
}

}  // namespace clary::runtime
