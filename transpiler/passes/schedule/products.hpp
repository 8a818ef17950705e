// The families that tile a contraction.
#pragma once

#include "transpiler/passes/schedule/limits.hpp"
#include "transpiler/passes/schedule/product_tiles.hpp"

namespace clary::passes {

std::optional<Variant> build_cpu_product(Scheduling& scheduling, const Inspector& inspector);
/// With tiles of this side. Where tuning has chosen one, only the family of the smallest side builds it.
std::optional<Variant> build_gpu_product(Scheduling& scheduling, int side, const Inspector& inspector);

template <std::size_t size>
std::optional<Variant> build_gpu_product(Scheduling& scheduling, const Inspector& inspector) {
    return build_gpu_product(scheduling, limits::products::sides[size], inspector);
}

/// Their variants are worded as they are built.
inline std::string describe_product(const Scheduling& /*scheduling*/, const Variant& variant) {
    return variant.schedule;
}

inline constexpr ScheduleFamily cpu_product{"tiled", may_contract, build_cpu_product, describe_product,
                                            limits::products::timed_rows};
inline constexpr ScheduleFamily large_gpu_product{"large_tiled", may_contract, build_gpu_product<2>,
                                                  describe_product};
inline constexpr ScheduleFamily medium_gpu_product{"medium_tiled", may_contract, build_gpu_product<1>,
                                                   describe_product};
inline constexpr ScheduleFamily gpu_product{"tiled", may_contract, build_gpu_product<0>, describe_product,
                                            limits::products::sides};

}  // namespace clary::passes
