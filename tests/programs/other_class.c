/* A 32-bit x86 program without a C library. Its exit status is the low byte of its CPU mask. */
#ifdef __i386__
void _start(void) {
  static unsigned char mask[1024];
  long result = 242; /* sched_getaffinity */
  __asm__ volatile("int $0x80" : "+a"(result) : "b"(0), "c"(sizeof mask), "d"(mask) : "memory");
  __asm__ volatile("int $0x80" : : "a"(1), "b"((unsigned)mask[0]));
}
#endif
