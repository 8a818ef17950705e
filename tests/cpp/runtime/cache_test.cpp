#include "runtime/programs/cache.hpp"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "runtime/support/hooks.hpp"
#include "runtime/support/text.hpp"
#include "tests/cpp/runtime/support.hpp"

namespace {

namespace fs = std::filesystem;

Image image_of(std::size_t size, char letter) {
    return {.format = ImageFormat::Vendor, .bytes = std::string(size, letter), .hand_written = true};
}

fs::path only_entry() {
    REQUIRE(cache_info().entries == 1);
    return fs::directory_iterator(cache_directory() / "programs")->path();
}

/// Runs `work` in a child, for which it returns whether all went well.
pid_t start_child(const std::function<bool()>& work) {
    const pid_t child = fork();
    if (child == 0) _exit(work() ? 0 : 1);
    return child;
}

int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
}

}  // namespace

TEST_CASE_FIXTURE(FreshCache, "a second build comes from the cache, and a damaged entry is rebuilt") {
    const auto device = Device::open();
    check_add(*build(device, add_code, {}));
    const Calls sources{"clCreateProgramWithSource"};
    {
        const Setting forbid("CLARY_NO_BUILD", "1");
        const auto warm = build(device, add_code, {});
        CHECK(warm->origin() == Origin::Cache);
        CHECK(warm->manifest().kernels.at(0).parameters.at(1).name == "amount");
        check_add(*warm);
    }
    CHECK(sources() == 0);

    std::string flipped = read_file(only_entry());
    flipped[flipped.size() / 2] ^= 4;
    const Calls binaries{"clCreateProgramWithBinary"};
    for (const std::string& damaged : {flipped, flipped.substr(0, 999), std::string()}) {
        write_file(only_entry(), damaged);
        CHECK(build(device, add_code, {})->origin() == Origin::Compiled);
    }
    CHECK(binaries() == 0);
    CHECK(build(device, add_code, {})->origin() == Origin::Cache);
    CHECK(build(device, {.source = add_code.source, .options = "-DOTHER"}, {})->origin() == Origin::Compiled);
}

TEST_CASE_FIXTURE(FreshCache, "a cached binary takes the manifest of the code that asks for it") {
    const auto device = Device::open();
    Code moved = gather_code();
    moved.manifest->kernels[0].sites[0].line = 70;
    const auto first = build(device, moved, {});
    finish_devices();
    const auto second = build(device, gather_code(), {});
    CHECK(second->origin() == Origin::Cache);
    check_gather(*second);
}

TEST_CASE_FIXTURE(FreshCache, "the key covers included files, the tool and its options") {
    const fs::path tool = path / "tool";
    const auto install = [&](const std::string& version) {
        write_file(tool, "#!/bin/sh\necho " + version + " >> " + (path / "runs").string() + "\ncp $1 $2\n");
        fs::permissions(tool, fs::perms::owner_all);
    };
    const auto runs = [&](const std::string& options = "") {
        write_file(path / "runs", "");
        compile({.source = "#include \"n.h\"", .directory = path},
                parse_compiler(tool.string() + " {input} {output}" + options), nullptr);
        return !read_file(path / "runs").empty();
    };
    install("1.0");
    write_file(path / "n.h", "#define N 1");
    CHECK(runs());
    CHECK_FALSE(runs());
    CHECK(runs(" -O3"));
    write_file(path / "n.h", "#define N 2");
    CHECK(runs());
    install("1.0.1");
    CHECK(runs());
    CHECK_FALSE(runs());
}

TEST_CASE_FIXTURE(FreshCache, "the cache is bounded, private, and cleared of its own files alone") {
    const Setting limit("CLARY_CACHE_SIZE", "1");
    for (const char* name : {"a", "b", "c"}) store_in_cache(digest(name), image_of(300'000, *name));
    const fs::path folder = path / "programs";
    const auto long_ago = fs::file_time_type::clock::now() - std::chrono::hours(1);
    write_file(folder / ".clary-0123456789abcdef.partial", "left by a kill");
    for (const auto& entry : fs::directory_iterator(folder)) fs::last_write_time(entry, long_ago);
    CHECK(find_in_cache(digest("a")));
    CHECK(find_in_cache(digest("c")));
    store_in_cache(digest("d"), image_of(300'000, 'd'));
    CHECK_FALSE(find_in_cache(digest("b")));
    CHECK_FALSE(fs::exists(folder / ".clary-0123456789abcdef.partial"));
    CHECK(fs::status(folder).permissions() == fs::perms::owner_all);

    fs::permissions(folder, fs::perms::all);
    CHECK_FALSE(find_in_cache(digest("a")));
    write_file(folder / "mine.clb", "the user's");
    CHECK(clear_cache().entries == 3);
    CHECK(cache_info().bytes == 0);
    CHECK(read_file(folder / "mine.clb") == "the user's");
}

TEST_CASE_FIXTURE(FreshCache, "sixteen processes, some killed, see whole entries or none") {
    const Setting limit("CLARY_CACHE_SIZE", "0.2");
    std::vector<pid_t> children;
    children.reserve(20);
    for (int child = 0; child < 20; ++child) {
        children.push_back(start_child([&] {
            hooks().warn = [](const std::string&) { _exit(2); };
            for (int round = 0; round < 20 || child >= 16; ++round) {
                const char letter = static_cast<char>('a' + (child + round) % 5);
                store_in_cache(digest({&letter, 1}), image_of(50'000, letter));
                const auto found = find_in_cache(digest({&letter, 1}));
                if (found && found->bytes != std::string(50'000, letter)) return false;
            }
            return true;
        }));
    }
    for (int child = 0; child < 16; ++child) {
        CHECK(status_of(children[child]) == 0);
        if (child < 4) kill(children[16 + child], SIGKILL);
    }
    for (int child = 16; child < 20; ++child) CHECK(WIFSIGNALED(status_of(children[child])));
    const Setting roomy("CLARY_CACHE_SIZE", "9");
    store_in_cache(digest("z"), image_of(10, 'z'));
    CHECK(find_in_cache(digest("z")));
}

TEST_CASE_FIXTURE(FreshCache, "a full disk gives one warning and keeps the old entry") {
    store_in_cache(digest("k"), image_of(10, 'o'));
    const pid_t child = start_child([] {
        static int warnings = 0;
        hooks().warn = [](const std::string& message) {
            warnings += contains(message, "CLARY_CACHE_DIR") ? 1 : 0;
        };
        std::signal(SIGXFSZ, SIG_IGN);
        const rlimit small{1000, 1000};
        setrlimit(RLIMIT_FSIZE, &small);
        for (int round = 0; round < 3; ++round) store_in_cache(digest("k"), image_of(5000, 'n'));
        return warnings == 1;
    });
    CHECK(status_of(child) == 0);
    CHECK(find_in_cache(digest("k")).value().bytes == std::string(10, 'o'));
    CHECK(cache_info().bytes == fs::file_size(only_entry()));
}
