static long clary_wrap_long(long index, long extent) {
    return index < 0 ? index + extent : index;
}

__kernel void search(
    __global long *found, long found_shape0,
    __global const int *keys, long keys_shape0,
    __global const int *table, long table_shape0) {
    long i = get_global_id(0);
    long low = 0;
    long high = table_shape0;
    bool broke = false;
    while (low < high) {
        long middle = (low + high) >> 1;
        if (table[clary_wrap_long(middle, table_shape0)] == keys[i]) {
            found[i] = middle;
            broke = true;
            break;
        } else if (table[clary_wrap_long(middle, table_shape0)] < keys[i]) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    if (!broke) {
        found[i] = -1;
    }
}
