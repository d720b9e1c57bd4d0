/* The allocations' section of the channel: the blocks of memory that the program gets and returns. */
#ifndef NUMAWISE_CHANNEL_ALLOCATIONS_H
#define NUMAWISE_CHANNEL_ALLOCATIONS_H

#define NUMAWISE_ALLOCATIONS_BYTES (16U << 20U)

#endif
