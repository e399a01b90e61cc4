// Kernels for the simulator's tests. To regenerate kernels.ptx:
//   clang-22 --target=nvptx64-nvidia-cuda -march=sm_75 -Xclang -target-feature -Xclang +ptx70 -O2 \
//     -ffp-contract=off -fno-math-errno -fno-unroll-loops -fno-verbose-asm -S kernels.c -o kernels.ptx
#define KERNEL __attribute__((nvptx_kernel)) void
#define SHARED static __attribute__((address_space(3), loader_uninitialized))
#define THREAD __nvvm_read_ptx_sreg_tid_x()
#define THREADS __nvvm_read_ptx_sreg_ntid_x()
#define BLOCK __nvvm_read_ptx_sreg_ctaid_x()
#define BLOCKS __nvvm_read_ptx_sreg_nctaid_x()
#define INDEX (BLOCK * THREADS + THREAD)

typedef float float4 __attribute__((vector_size(16)));
extern __attribute__((address_space(3))) int dynamic[];

KERNEL saxpy(float *restrict y, const float *restrict x, float a, int n) {
  for (int i = INDEX; i < n; i += BLOCKS * THREADS) y[i] = __builtin_fmaf(a, x[i], y[i]);
}

KERNEL double4(float4 *restrict out, const float4 *restrict in) { out[INDEX] = in[INDEX] + in[INDEX]; }

KERNEL gather(int *out, const int *in, int stride) { out[INDEX] = in[INDEX * stride]; }

KERNEL smooth(float *restrict out, const float *restrict in, int width, int height) {
  int x = INDEX, y = __nvvm_read_ptx_sreg_ctaid_y() * __nvvm_read_ptx_sreg_ntid_y() + __nvvm_read_ptx_sreg_tid_y();
  if (x < 1 || y < 1 || x >= width - 1 || y >= height - 1) return;
  const float *centre = in + (long)y * width + x;
  out[(long)y * width + x] = (centre[0] + centre[-1] + centre[1] + centre[-width] + centre[width]) * 0.2f;
}

// Reverses each block's values through shared cells `stride` apart. `sync`: 0 nothing, 1 a barrier, 2 a warp sync.
KERNEL reverse(int *data, int stride, int sync) {
  dynamic[THREAD * stride] = -1;
  dynamic[(THREADS - 1 - THREAD) * stride] = -1;
  __syncthreads();
  dynamic[THREAD * stride] = data[INDEX];
  if (sync == 1) __syncthreads();
  if (sync == 2) __nvvm_bar_warp_sync(-1);
  data[INDEX] = dynamic[(THREADS - 1 - THREAD) * stride];
}

// The last block to finish adds up the sums of all. `fence`: 0 nothing, 1 for the block, 2 for the device.
KERNEL sum(int *result, const int *in, int n, int *partial, int *ticket, int fence) {
  SHARED int warp_sums[32], last;
  int total = 0;
  for (int i = INDEX; i < n; i += BLOCKS * THREADS) total += in[i];
  for (int distance = 16; distance; distance /= 2) total += __nvvm_shfl_sync_down_i32(-1, total, distance, 31);
  if (THREAD % 32 == 0) warp_sums[THREAD / 32] = total;
  __syncthreads();
  if (THREAD == 0) {
    for (int warp = 1; warp < THREADS / 32; warp++) total += warp_sums[warp];
    partial[BLOCK] = total;
    if (fence == 1) __nvvm_membar_cta();
    if (fence == 2) __nvvm_membar_gl();
    last = __nvvm_atom_add_gen_i(ticket, 1) == BLOCKS - 1;
  }
  __syncthreads();
  if (!last) return;
  for (int block = THREAD; block < BLOCKS; block += THREADS) __nvvm_atom_add_gen_i(result, partial[block]);
  if (THREAD == 0) *ticket = 0;
}

// Each block waits for the one before it, and then reads what all earlier ones wrote.
KERNEL chain(int *values, int *ready) {
  int total = 1;
  if (BLOCK > 0)
    while (!__atomic_load_n(&ready[BLOCK - 1], __ATOMIC_ACQUIRE)) {}
  for (int block = 0; block < BLOCK; block++) total += values[block];
  values[BLOCK] = total;
  __atomic_store_n(&ready[BLOCK], 1, __ATOMIC_RELEASE);
}

KERNEL locked_count(int *count, int *lock) {
  while (__nvvm_atom_cas_gen_i(lock, 0, 1)) {}
  __nvvm_membar_gl();
  ++*count;
  __nvvm_membar_gl();
  __nvvm_atom_xchg_gen_i(lock, 0);
}

// LLVM turns the maximum into a loop around `atom.cas`.
KERNEL histogram(int *counts, float *maxima, const unsigned char *keys) {
  __atomic_fetch_add(&counts[keys[INDEX]], 1, __ATOMIC_RELAXED);
  __atomic_fetch_max(&maxima[keys[INDEX]], (float)INDEX, __ATOMIC_RELAXED);
}

// Lanes leave the loop at different times, and must be together again after it.
KERNEL collatz(int *steps, unsigned *active) {
  int count = 0;
  for (unsigned long n = INDEX + 1; n != 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
  steps[INDEX] = count;
  active[INDEX] = __nvvm_activemask();
}

typedef struct { long value; char depth; double calls; } Fibonacci;

__attribute__((noinline)) static Fibonacci recurse(int n) {
  if (n < 2) return (Fibonacci){n, 0, 1};
  Fibonacci a = recurse(n - 1), b = recurse(n - 2);
  return (Fibonacci){a.value + b.value, a.depth + 1, a.calls + b.calls + 1};
}

KERNEL fibonacci(long *out, int first) {
  Fibonacci result = recurse(first + THREAD % 12);
  out[3 * THREAD] = result.value, out[3 * THREAD + 1] = result.depth, out[3 * THREAD + 2] = result.calls;
}

__attribute__((address_space(4))) const short primes[8] = {2, 3, 5, 7, 11, 13, 17, -19};
int padded[4] = {10, 20};
int *second = &padded[1];

__attribute__((noinline)) int through(const int *pointer) { return *pointer; }

// One generic load reaches local, shared and global memory at once.
KERNEL spaces(int *out, int filled) {
  SHARED int common[32];
  int own[8];
  for (int i = 0; i < filled; i++) own[i] = primes[i];
  common[THREAD] = 100 + THREAD;
  int *pointer = THREAD < 8 ? &own[THREAD] : THREAD < 16 ? (int *)&common[THREAD] : second + THREAD % 2;
  out[THREAD] = through(pointer);
}

KERNEL choose(int *out) {
  volatile int *cell = &out[THREAD];
  switch (THREAD % 7) {
  case 0: *cell = 5; break;
  case 1: *cell = THREAD; break;
  case 2: *cell = THREAD * THREAD; break;
  case 3: *cell = -THREAD; break;
  case 4: *cell = THREAD << 4; break;
  case 5: *cell = THREAD ^ 9; break;
  default: *cell = 0;
  }
}

KERNEL wide(__int128 *out, const __int128 *in) { out[INDEX] = in[INDEX] * in[INDEX + 1] - in[INDEX + 2]; }
