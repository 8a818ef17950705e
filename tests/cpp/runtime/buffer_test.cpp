#include <algorithm>
#include <array>
#include <cstring>
#include <random>

#include "tests/cpp/runtime/support.hpp"

TEST_CASE("empty buffers never reach the driver") {
    const auto device = Device::open();
    const Calls created{"clCreateBuffer"};
    Buffer empty(device, 0);
    empty.zero();
    empty.write({}, nullptr);
    empty.copy_from(empty, 0, 0, 0);
    CHECK(empty.map(0, 0, true) == nullptr);
    CHECK(download(empty).empty());
    CHECK(created() == 0);
}

TEST_CASE("random regions move exactly their bytes") {
    for (const char* disguise : {"", "gpu"}) {
        const Disguised disguised(disguise);
        std::vector<int> expected = counting(4000);
        const auto buffer = upload(disguised.device, expected);
        std::mt19937 random(1);
        for (int round = 0; round < 150; ++round) {
            const auto pick = [&](std::size_t least, std::size_t most) {
                return least + random() % (most - least + 1);
            };
            const std::size_t offset = pick(0, 99), width = pick(1, 5), rows = pick(1, 4),
                              slices = pick(1, 3);
            const std::size_t row_pitch = width + pick(0, 2);
            const std::size_t slice_pitch = rows * row_pitch + pick(0, 2) * (round % 2 == 0 ? row_pitch : 1);
            const Region region{4 * offset, 4 * width, rows, 4 * row_pitch, slices, 4 * slice_pitch};
            std::vector<int> packed(width * rows * slices);
            for (std::size_t at = 0; at < packed.size(); ++at) {
                packed[at] = static_cast<int>(random());
                expected[offset + at / width / rows * slice_pitch + at / width % rows * row_pitch +
                         at % width] = packed[at];
            }
            buffer->write(region, packed.data());
            std::vector<int> back(packed.size());
            buffer->read(region, back.data());
            REQUIRE(back == packed);
        }
        CHECK(download(*buffer) == expected);
    }
}

TEST_CASE("a column that ends at the buffer's last byte is in range") {
    const auto buffer = upload(Device::open(), counting(12));
    std::vector<int> column(3);
    buffer->read({12, 4, 3, 16}, column.data());
    CHECK(column == std::vector{3, 7, 11});
    check_error(ErrorKind::Value, {"do not fit in a buffer of 48 bytes"}, [&] {
        buffer->read({16, 4, 3, 16}, column.data());
    });
    check_error(ErrorKind::Value, {"do not fit"}, [&] {
        buffer->read({0, 4, 3, SIZE_MAX / 2 + 1}, column.data());
    });
    check_error(ErrorKind::Value, {"overlap"}, [&] { buffer->read({0, 8, 2, 4}, column.data()); });
}

TEST_CASE("large transfers to a GPU go through pinned memory, which is kept") {
    const Disguised gpu("gpu");
    const std::vector<int> numbers = counting(10'000'003);
    const auto buffer = upload(gpu.device, numbers);
    const Calls reads{"clEnqueueReadBuffer"};
    CHECK((download(*buffer) == numbers));
    CHECK(reads() > 5);
    std::vector<int> part(1'000'001);
    const Calls pinned{"clEnqueueMapBuffer"};
    buffer->read({28, 4 * part.size()}, part.data());
    CHECK(std::equal(part.begin(), part.end(), numbers.begin() + 7));
    CHECK(pinned() == 0);
}

TEST_CASE("fills take any pattern, and copies may overlap") {
    const auto buffer = upload(Device::open(), counting(11));
    const std::array pattern{7, 8, 9};
    buffer->fill(4, 36, std::as_bytes(std::span(pattern)));
    CHECK(download(*buffer) == std::vector{0, 7, 8, 9, 7, 8, 9, 7, 8, 9, 10});
    buffer->fill(4, 16, std::as_bytes(std::span(pattern).first(2)));
    buffer->copy_from(*buffer, 0, 4, 40);
    CHECK(download(*buffer) == std::vector{0, 0, 7, 8, 7, 8, 8, 9, 7, 8, 9});
    buffer->zero();
    CHECK(download(*buffer) == std::vector<int>(11));
}

TEST_CASE("mapped memory is the host's until it is unmapped") {
    const auto buffer = upload(Device::open(), {1, 2, 3});
    auto* mapped = static_cast<int*>(buffer->map(4, 8, true));
    mapped[0] += mapped[1];
    check_error(ErrorKind::Value, {"is mapped"}, [&] { buffer->zero(); });
    check_error(ErrorKind::Value, {"not a mapping"}, [&] { buffer->unmap(mapped + 1); });
    buffer->unmap(mapped);
    CHECK(download(*buffer) == std::vector{1, 5, 3});
}

TEST_CASE("a buffer over host memory needs no transfer") {
    const auto device = Device::open();
    alignas(4096) std::array<int, 4> host{1, 2, 3, 4};
    const auto buffer = Buffer::over_host(device, host.data(), sizeof host);
    buffer->copy_from(*buffer, 0, 8, 8);
    buffer->update_host();
    CHECK(host == std::array{1, 2, 1, 2});
    check_error(ErrorKind::Value, {"aligned"}, [&] { Buffer::over_host(device, &host[1], 4); });
}

TEST_CASE("freed memory is reused, unless it was shared") {
    const Disguised own("");
    for (int pass = 0; pass < 5; ++pass) {
        const Buffer a(own.device, 100), b(own.device, 100), c(own.device, 300);
        CHECK(own.device->memory_use().live_bytes == 500);
    }
    CHECK(own.device->memory_use().allocations == 3);
    Buffer(own.device, 300).share();
    CHECK(own.device->memory_use().pooled_bytes == 200);
    own.device->empty_pool();
    CHECK(own.device->memory_use().pooled_bytes == 0);
}

TEST_CASE("running out of memory gives the sizes") {
    constexpr bool is_64_bit = sizeof(std::size_t) == 8;
    constexpr auto too_many_bytes = static_cast<std::size_t>(is_64_bit ? 1ULL << 52 : UINT32_MAX);
    check_error(ErrorKind::Device, {"Out of memory", is_64_bit ? "4.0 PiB" : "4.0 GiB", "in use"},
                [] { Buffer(Device::open(), too_many_bytes); });
}
