#pragma OPENCL EXTENSION cl_khr_fp64 : enable

double normal_cdf(double x) {
    return 0.5 * erfc(-x / 1.4142135623730951);
}

void prices(double spot, double strike, double years, double *result_0, double *result_1) {
    double spread = 0.3 * sqrt(years);
    double d1 = (log(spot / strike) + 0.065 * years) / spread;
    double discounted = strike * exp(-0.02 * years);
    double call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread);
    *result_0 = call;
    *result_1 = call - spot + discounted;
}

__kernel void black_scholes(
    __global double *calls, long calls_shape0,
    __global double *puts, long puts_shape0,
    __global const double *spots, long spots_shape0,
    double strike) {
    long i = get_global_id(0);
    double prices_result_0;
    double prices_result_1;
    prices(spots[i], strike, spots[i] / 10.0, &prices_result_0, &prices_result_1);
    calls[i] = prices_result_0;
    puts[i] = prices_result_1;
}
