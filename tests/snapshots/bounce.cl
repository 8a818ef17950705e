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
    float z_imag = p->x;
    float new_real = waves[i].x * 0.0f - waves[i].y * z_imag + 1.0f;
    float new_imag = waves[i].x * z_imag + waves[i].y * 0.0f;
    waves[i].x = new_real;
    waves[i].y = new_imag;
    vstore_half(hypot(waves[i].x, waves[i].y), i, levels);
}
