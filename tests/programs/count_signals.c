/* count_signals [stay|setpgid|setsid|stoppable]: prints "ready PID", and then a line "NUMBER VALUE" from its
 * handler for each signal. Echoes its input, and ends with that. Only if stoppable do stop signals stop it.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static char* put_number(char* end, int number) {
  do *--end = (char)('0' + number % 10);
  while ((number /= 10) > 0);
  return end;
}

static void note(int number, siginfo_t* signal, void* context) {
  (void)context;
  char line[32];
  char* start = line + sizeof line;
  *--start = '\n';
  start = put_number(start, signal->si_code == SI_QUEUE ? signal->si_value.sival_int : 0);
  *--start = ' ';
  start = put_number(start, number);
  if (write(STDOUT_FILENO, start, (size_t)(line + sizeof line - start)) < 0) _exit(1);
}

int main(int argc, char** argv) {
  const char* way = argc > 1 ? argv[1] : "stay";
  if (strcmp(way, "setpgid") == 0 && setpgid(0, 0) != 0) return 2;
  if (strcmp(way, "setsid") == 0 && setsid() < 0) return 2;
  struct sigaction action = {.sa_sigaction = note, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask);
  for (int number = 1; number <= SIGRTMAX; ++number) sigaction(number, &action, NULL);
  for (int number = SIGTSTP; number <= SIGTTOU && strcmp(way, "stoppable") == 0; ++number)
    signal(number, SIG_DFL);
  dprintf(STDOUT_FILENO, "ready %d\n", getpid());
  for (char line[100]; fgets(line, sizeof line, stdin) != NULL;) dprintf(STDOUT_FILENO, "read %s", line);
  return 0;
}
