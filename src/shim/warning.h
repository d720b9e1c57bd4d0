#ifndef NUMAWISE_SHIM_WARNING_H
#define NUMAWISE_SHIM_WARNING_H

/* Writes the line to the standard error that the process started with. If the program has closed that, its
 * number may be one of the program's files by now, and nothing is written. */
void warn_on_first_stderr(const char* line);

#endif
