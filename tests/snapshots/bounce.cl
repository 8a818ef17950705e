typedef struct {
    float x;
    float speed;
    int bounces;
} clary_record;

__kernel void bounce(
    __global clary_record *particles, long particles_shape0,
    __global float2 *waves, long waves_shape0,
    __global half *levels, long levels_shape0) {
    long i = get_global_id(0);
    __global clary_record *p = particles + i;
    p->x += p->speed * 0.1f;
    if (fabs(p->x) > 1.0f) {
        p->speed = -p->speed;
        p->bounces += 1;
    }
    float z_real = waves[i].x;
    float z_imag = waves[i].y;
    float z_imag_2 = p->x;
    waves[i] = (float2)(z_real * 0.0f - z_imag * z_imag_2 + 1.0f,
            z_real * z_imag_2 + z_imag * 0.0f);
    vstore_half(hypot(waves[i].x, waves[i].y), i, levels);
}
