#include "runtime/faults.hpp"

#include <fmt/core.h>

#include "runtime/error.hpp"
#include "runtime/hooks.hpp"
#include "runtime/text.hpp"

namespace clary::runtime {

Faults::Faults(cl_context context, Queue& queue, bool pinned) : context_(context), queue_(queue) {
    // Now, because mapping waits for the queue.
    if (pinned) pinned_mailbox_ = std::make_unique<Pinned>(context, queue.handle(), sizeof plain_mailbox_);
}

std::shared_ptr<FaultSource> Faults::enroll(const manifest::Kernel& kernel) {
    const std::lock_guard lock(mutex_);
    if (record_() == nullptr) {
        manifest::FaultRecord empty{};
        cl_int status = CL_SUCCESS;
        record_ = cl::Buffer(clCreateBuffer(context_, CL_MEM_READ_WRITE | CL_MEM_COPY_HOST_PTR, sizeof empty,
                                            &empty, &status));
        check(status, "clCreateBuffer");
    }
    if (!possible()) std::erase_if(sources_, [](const auto& entry) { return entry.second.use_count() == 1; });
    auto source = std::make_shared<FaultSource>();
    source->token = ++last_token_;
    source->kernel = kernel.name;
    source->sites = kernel.sites;
    sources_.emplace(source->token, source);
    return source;
}

void Faults::collect() {
    const std::uint64_t launches = launches_.load(std::memory_order_acquire);
    void* mailbox = pinned_mailbox_ ? static_cast<void*>(pinned_mailbox_->data) : &plain_mailbox_;
    cl::Event arrived;
    check(clEnqueueReadBuffer(queue_.handle(), record_(), CL_FALSE, 0, sizeof plain_mailbox_, mailbox, 0,
                              nullptr, &arrived()),
          "clEnqueueReadBuffer");
    queue_.drain(arrived);
    // Another thread's later look may land here too, which tells at least as much.
    const bool failed = *static_cast<volatile std::int32_t*>(mailbox) != 0;
    if (failed) run_blocking([&] { raise_if_recorded(); });
    cleared_ = launches;
}

void Faults::raise_if_recorded() {
    const std::lock_guard lock(mutex_);
    manifest::FaultRecord record{};
    check(clEnqueueReadBuffer(queue_.handle(), record_(), CL_TRUE, 0, sizeof record, &record, 0, nullptr,
                              nullptr),
          "clEnqueueReadBuffer");
    if (record.site_plus_one == 0) return;
    const manifest::FaultRecord empty{};
    check(clEnqueueWriteBuffer(queue_.handle(), record_(), CL_TRUE, 0, sizeof empty, &empty, 0, nullptr,
                               nullptr),
          "clEnqueueWriteBuffer");
    raise(record);
}

void Faults::raise(const manifest::FaultRecord& record) const {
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
        cause += fmt::format("{}{}", record.values.at(piece - 1), site.message[piece]);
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
    throw Fault(message, site, std::move(work_item));
}

}  // namespace clary::runtime
