__kernel void gravity(
    __global float4 *pulls, long pulls_shape0,
    __global const float4 *bodies, long bodies_shape0) {
    long i = get_global_id(0);
    float3 pull = (float3)(0.0f);
    for (long k = 0; k < bodies_shape0; ++k) {
        float4 other = bodies[k];
        float3 apart = other.xyz - bodies[i].xyz;
        float base = rsqrt(dot(apart, apart) + 0.01f);
        pull += apart * other.w * (base * base * base);
    }
    pulls[i] = (float4)(pull, 0.0f);
}
