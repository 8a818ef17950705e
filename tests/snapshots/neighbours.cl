static long clary_mod_long(long a, long b) {
    /* C's remainder has the sign of a, and may trap on 0 and on -1. */
    long rest = a % (b == 0 || b == -1 ? 1 : b);
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

__kernel void neighbours(
    __global int *out, long out_shape0, long out_shape1,
    __global const int *cells, long cells_shape0, long cells_shape1) {
    long y = get_global_id(0);
    long x = get_global_id(1);
    long alive;
    if (x >= cells_shape1) {
        alive = 0;
    } else {
        alive = cells[clary_mod_long(y - 1, cells_shape0) * cells_shape1 + x];
    }
    if (x < cells_shape1) {
        alive += cells[clary_mod_long(y + 1, cells_shape0) * cells_shape1 + x];
    }
    if (0 <= x - 1 && x - 1 < cells_shape1) {
        alive += cells[clary_mod_long(y, cells_shape0) * cells_shape1 + x - 1];
    }
    if (x + 1 < cells_shape1) {
        alive += cells[clary_mod_long(y, cells_shape0) * cells_shape1 + x + 1];
    }
    bool broke = false;
    if (alive < 2) {
        broke = true;
    } else {
        alive -= 2;
    }
    if (!broke) {
        if (alive >= 5) {
            alive -= 5;
        }
    }
    out[y * out_shape1 + x] = (int)alive;
}
