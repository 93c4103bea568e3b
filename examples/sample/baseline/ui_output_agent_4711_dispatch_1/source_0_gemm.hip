// Generated for wavelake's tests. It was never compiled.
__global__ void generated_gemm(const half* a, const half* b, float* c, int k) {
    Tile sum = {};
    for (int step = 0; step < k; step += TILE) {
        Tile next_a = load(a, step), next_b = load(b, step);
        store_shared(next_a, next_b);
        __syncthreads();
        Tile tile_a = read_shared(0), tile_b = read_shared(1);
        sum = multiply_add(tile_a, tile_b, sum);
    }
    store(c, sum);
}
