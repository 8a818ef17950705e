// The potential of a dipole in a grounded box, by Jacobi sweeps. Run it beside relax.clb, or give that file's
// path. Writes the potential to potential.raw, as rows of float32.
#include <clary/clary.hpp>
#include <fstream>
#include <iostream>
#include <vector>

int main(int argc, char** argv) try {
    constexpr std::size_t n = 300;
    constexpr int sweeps = 3000;
    std::vector<float> charges(n * n);
    charges[n / 3 * n + n / 2] = 1;
    charges[2 * n / 3 * n + n / 2] = -1;

    const clary::Device device;
    clary::Kernel relax = device.load(argc > 1 ? argv[1] : "relax.clb").kernel("relax");
    const clary::Buffer<float> charge(device, {n, n}, charges);
    clary::Buffer<float> old(device, {n, n});
    clary::Buffer<float> next(device, {n, n});
    for (int sweep = 0; sweep < sweeps; ++sweep) {
        relax({n, n}, next, old, charge);
        std::swap(old, next);
    }
    const std::vector<float> potential = old.read();

    std::ofstream file("potential.raw", std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.write(reinterpret_cast<const char*>(potential.data()), n * n * sizeof(float)).flush();
    std::cout << sweeps << " sweeps on " << device.name() << ", of "
              << relax.time({n, n}, next, old, charge) * 1e6 << " microseconds each: wrote potential.raw\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
