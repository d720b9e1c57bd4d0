/* Gets memory in every way that C has, and uses each block for a known time. */
#include <fcntl.h>
#include <malloc.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../../src/channel/allocations.h"
#include "use_memory.h"

enum { MIB = 1 << 20, SIZE = 4 * MIB, LARGE = 64 * MIB, READ_WRITE = PROT_READ | PROT_WRITE };
enum { ANONYMOUS = MAP_PRIVATE | MAP_ANONYMOUS };

static size_t static_table[SIZE / sizeof(size_t)]; /* [static] */

static void fill_and_use(const char* name, void* block, size_t bytes, double seconds) {
  memset(block, 1, bytes); /* [fill] */
  use_memory(name, block, bytes, seconds);
}

__attribute__((noinline)) static void* checked_malloc(size_t bytes) {
  void* block = malloc(bytes); /* [helper] */
  if (block == NULL) exit(1);
  return block;
}

/* The blocks are meant to last until the end. NOLINTBEGIN(clang-analyzer-unix.Malloc) */
static void use_each_kind(void) {
  fill_and_use("malloc", malloc(SIZE), SIZE, 0.2);    /* [malloc] */
  fill_and_use("calloc", calloc(SIZE, 1), SIZE, 0.1); /* [calloc] */
  void* block = memset(malloc(MIB), 1, MIB);
  fill_and_use("realloc", realloc(block, SIZE), SIZE, 0.05); /* [realloc] */
  if (posix_memalign(&block, 64, SIZE) != 0) exit(1);        /* [posix_memalign] */
  fill_and_use("posix_memalign", block, SIZE, 0.05);
  fill_and_use("aligned_alloc", aligned_alloc(4096, SIZE), SIZE, 0.05);             /* [aligned_alloc] */
  fill_and_use("memalign", memalign(4096, SIZE), SIZE, 0.05);                       /* [memalign] */
  fill_and_use("mmap", mmap(NULL, SIZE, READ_WRITE, ANONYMOUS, -1, 0), SIZE, 0.05); /* [mmap] */
  block = memset(mmap(NULL, MIB, READ_WRITE, ANONYMOUS, -1, 0), 1, MIB);            /* [mremap] */
  fill_and_use("mremap", mremap(block, MIB, SIZE, MREMAP_MAYMOVE), SIZE, 0.05);
  fill_and_use("static", static_table, SIZE, 0.05);
  size_t on_stack[SIZE / sizeof(size_t)];
  fill_and_use("stack", on_stack, SIZE, 0.05);
  const int file = memfd_create("table", 0);
  if (ftruncate(file, SIZE) != 0) exit(1);
  fill_and_use("file", mmap(NULL, SIZE, READ_WRITE, MAP_SHARED, file, 0), SIZE, 0.05);
  fill_and_use("one", checked_malloc(SIZE), SIZE, 0.05);   /* [one caller] */
  fill_and_use("other", checked_malloc(SIZE), SIZE, 0.05); /* [other caller] */
}

/* NOLINTEND(clang-analyzer-unix.Malloc) */

/* Each block lives for less than the time between two of perfctr's looks. */
static void reuse_addresses(void) {
  mallopt(M_MMAP_THRESHOLD, 8 * MIB);
  mallopt(M_TRIM_THRESHOLD, 16 * MIB);
  for (int round = 0; round < 50; ++round) {
    void* first = malloc(SIZE); /* [first] */
    const size_t address = (size_t)first;
    fill_and_use("first", first, SIZE, 0.006);
    free(first);
    void* second = malloc(SIZE); /* [second] */
    if ((size_t)second != address) exit(3);
    fill_and_use("second", second, SIZE, 0.002);
    free(second);
  }
}

static void touch_in_each_way(void) {
  char* serial = malloc(LARGE);                       /* [serial] */
  char* parallel = malloc(LARGE);                     /* [parallel] */
  char* huge = aligned_alloc((size_t)2 * MIB, LARGE); /* [huge] */
  char* by_kernel = malloc(LARGE);                    /* [by kernel] */
  madvise(huge, LARGE, MADV_HUGEPAGE);
  memset(serial, 1, LARGE); /* [serial touch] */
  if (read(open("/dev/zero", O_RDONLY), by_kernel, LARGE) != LARGE) exit(1);
#pragma omp parallel num_threads(2)
  {
    const size_t quarters = omp_get_thread_num() == 0 ? 3 : 1;
    const size_t start = omp_get_thread_num() == 0 ? 0 : LARGE / 4 * 3;
    for (size_t i = 0; i < quarters * LARGE / 4; ++i)
      ((volatile char*)parallel)[start + i] = 1;   /* [parallel touch] */
    memset(huge + start, 1, quarters * LARGE / 4); /* [huge touch] */
    use_memory("serial", serial, LARGE, 0.1);
    if (omp_get_thread_num() == 1) use_memory("parallel", parallel, LARGE, 0.1);
    use_memory("huge", huge, LARGE, 0.05);
    use_memory("by_kernel", by_kernel, LARGE, 0.05);
  }
  fflush(stdout);
  if (system("grep AnonHugePages /proc/$PPID/smaps_rollup >&2") != 0) exit(1);
  free(serial);
  free(parallel);
}

/* During it, perfctr turns to sampling few stacks. */
static void cause_storm_of_faults(void) {
  volatile char* block = mmap(NULL, LARGE, READ_WRITE, ANONYMOUS, -1, 0);
  madvise((void*)block, LARGE, MADV_NOHUGEPAGE);
  for (size_t i = 0; i < LARGE; i += 4096) block[i] = 1;
}

/* Each block takes two faults, and too little time for a sample. */
static void fill_huge_pages_after_storms(void) {
  char* set = aligned_alloc((size_t)2 * MIB, SIZE);    /* [set] */
  char* copied = aligned_alloc((size_t)2 * MIB, SIZE); /* [copied] */
  madvise(set, SIZE, MADV_HUGEPAGE);
  madvise(copied, SIZE, MADV_HUGEPAGE);
  cause_storm_of_faults();
  memset(set, 1, SIZE); /* [set touch] */
  cause_storm_of_faults();
  memcpy(copied, set, SIZE); /* [copied touch] */
  use_memory("set", set, SIZE, 0.05);
  use_memory("copied", copied, SIZE, 0.05);
  free(set);
  free(copied);
}

static void use_in_child(void) {
  void* block = memset(malloc(SIZE), 1, SIZE); /* [inherited] */
  if (fork() == 0) {
    use_memory("inherited", block, SIZE, 0.2);
    exit(0);
  }
  free(block);
  wait(NULL);
}

struct Node {
  struct Node* next;
  size_t values[7];
};

enum { NODES = 400000 };

/* Links them with a long stride, so that each step misses the cache. */
static void walk(const char* name, struct Node** nodes, double seconds) {
  for (size_t i = 0; i < NODES; ++i) nodes[i]->next = nodes[(i + 100003) % NODES];
  const double start = thread_seconds();
  struct Node* volatile* at = &nodes[0]->next;
  while (thread_seconds() < start + seconds) {
    for (int i = 0; i < 20000; ++i) at = &(*at)->next;
  }
  printf("%s %f\n", name, thread_seconds() - start);
}

static void use_small_blocks(void) {
  static struct Node* hot[NODES];
  static struct Node* cold[NODES];
  for (size_t i = 0; i < NODES; ++i) hot[i] = malloc(sizeof(struct Node));  /* [hot] */
  for (size_t i = 0; i < NODES; ++i) cold[i] = malloc(sizeof(struct Node)); /* [cold] */
  walk("hot", hot, 0.45);
  walk("cold", cold, 0.15);
}

/* Several threads free each other's blocks of all sizes, faster than they can be recorded, and fork. */
static void allocate_at_random(void) {
  static void* blocks[512];
#pragma omp parallel num_threads(4)
  {
    unsigned seed = (unsigned)omp_get_thread_num();
    for (int i = 1; i <= 20000; ++i) {
      const size_t size = (size_t)8 << (rand_r(&seed) % 18);
      char* block = i % 2 == 0 ? malloc(size) : realloc(calloc(1, 8), size); /* [random] */
      if (block == NULL || (i % 2 != 0 && block[0] != 0)) exit(1);
      block[size - 1] = 1;
      free(__atomic_exchange_n(&blocks[rand_r(&seed) % 512], block, __ATOMIC_ACQ_REL));
      if (i % 10000 == 0 && fork() == 0) _exit(malloc(SIZE) == NULL);
    }
  }
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) exit(1);
  }
  fill_and_use("afterwards", malloc(SIZE), SIZE, 0.1); /* [afterwards] */
}

/* As a stray pointer could, it overwrites the records that it shares with perfctr. */
static void damage_records(void) {
  FILE* maps = fopen("/proc/self/maps", "r");
  unsigned seed = 1;
  char line[512];
  while (maps != NULL && fgets(line, sizeof line, maps) != NULL) {
    char* rest = line;
    unsigned char* start = (unsigned char*)strtoul(line, &rest, 16); /* NOLINT(performance-no-int-to-ptr) */
    const size_t size = strtoul(rest + 1, NULL, 16) - (size_t)start;
    if (strstr(line, "memfd:numawise") == NULL || size - NUMAWISE_ALLOCATIONS_BYTES > 65536) continue;
    for (size_t i = 0; i < sizeof(struct NumawiseMemoryRecord) * NUMAWISE_MEMORY_RECORDS; ++i)
      start[i] = (unsigned char)(rand_r(&seed) % 4 == 0 ? rand_r(&seed) : 0);
    struct NumawiseAllocations* log = (struct NumawiseAllocations*)start;
    for (size_t i = 0; i < NUMAWISE_MEMORY_RECORDS; ++i) {
      struct NumawiseMemoryRecord* record = &log->records[i];
      record->pid = getpid();
      record->change %= 8;
      record->time_ns %= 1000;
      log->states[i] = RECORD_READY;
    }
    puts("damaged");
  }
  if (maps != NULL) fclose(maps);
  fill_and_use("static", static_table, SIZE, 0.1);
}

int main(int count, char** arguments) {
  const char* mode = count > 1 ? arguments[1] : "";
  if (strcmp(mode, "kinds") == 0) use_each_kind();
  if (strcmp(mode, "reuse") == 0) reuse_addresses();
  if (strcmp(mode, "touch") == 0) touch_in_each_way();
  if (strcmp(mode, "storms") == 0) fill_huge_pages_after_storms();
  if (strcmp(mode, "fork") == 0) use_in_child();
  if (strcmp(mode, "small") == 0) use_small_blocks();
  if (strcmp(mode, "random") == 0) allocate_at_random();
  if (strcmp(mode, "damage") == 0) damage_records();
  return 0;
}
