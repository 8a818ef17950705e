// The families that tile a contraction.
#pragma once

#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/product_tiles.hpp"

namespace clary::passes {

std::optional<Variant> build_cpu_product(Scheduling& scheduling, const Inspector& inspector);
std::optional<Variant> build_gpu_product(Scheduling& scheduling, const Inspector& inspector);
/// For the launches that have too few points for the first.
std::optional<Variant> build_small_gpu_product(Scheduling& scheduling, const Inspector& inspector);
bool wants_small_gpu_product(const Scheduling& scheduling);

/// Their variants are worded as they are built.
inline std::string describe_product(const Scheduling& /*scheduling*/, const Variant& variant) {
    return variant.schedule;
}

inline constexpr ScheduleFamily cpu_product{"tiled", may_contract, build_cpu_product, describe_product,
                                            limits::products::timed_rows};
inline constexpr ScheduleFamily gpu_product{"tiled", may_contract, build_gpu_product, describe_product,
                                            limits::products::timed_sides};
inline constexpr ScheduleFamily small_gpu_product{"small_tiled", wants_small_gpu_product,
                                                  build_small_gpu_product, describe_product};

}  // namespace clary::passes
