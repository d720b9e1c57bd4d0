/* The Python line that makes a NumPy array, since in C all arrays come from the same few lines.
 *
 * The interpreter may be called only with its lock, and not from inside its own allocations. So it is asked
 * only when the caller is NumPy itself, and only through functions that CPython 3.9 and later export. */
#include <link.h>
#include <string.h>

#include "recorder/alloc.h"

/* Each is NULL in a program that lacks it. */
#define PYTHON_API __attribute__((weak, visibility("default")))
PYTHON_API void* PyGILState_GetThisThreadState(void);
PYTHON_API void* PyThreadState_GetUnchecked(void);
PYTHON_API void* thread_state_before_3_13(void) __asm__("_PyThreadState_UncheckedGet");
PYTHON_API int PyGILState_Ensure(void);
PYTHON_API void PyGILState_Release(int state);
PYTHON_API int PyGC_Disable(void);
PYTHON_API int PyGC_Enable(void);
PYTHON_API void* PyErr_Occurred(void);
PYTHON_API void PyErr_Clear(void);
PYTHON_API void* PyThreadState_GetFrame(void* thread);
PYTHON_API void* PyFrame_GetBack(void* frame);
PYTHON_API void* PyFrame_GetCode(void* frame);
PYTHON_API int PyFrame_GetLineNumber(void* frame);
PYTHON_API void* PyObject_GetAttrString(void* object, const char* name);
PYTHON_API const char* PyUnicode_AsUTF8(void* text);
PYTHON_API void Py_DecRef(void* object);

enum { MOST_FRAMES = 32 };

static uintptr_t numpy_start;
static uintptr_t numpy_end;

static int note_numpy(struct dl_phdr_info* object, size_t size, void* unused) {
  (void)size;
  (void)unused;
  if (strstr(object->dlpi_name, "/_multiarray_umath.") == NULL) return 0;
  for (int i = 0; i < object->dlpi_phnum; ++i) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || (segment->p_flags & PF_X) == 0) continue;
    numpy_start = object->dlpi_addr + segment->p_vaddr;
    __atomic_store_n(&numpy_end, numpy_start + segment->p_memsz, __ATOMIC_RELEASE);
  }
  return 1;
}

static bool is_in_numpy(const void* code, bool may_search) {
  if (may_search && __atomic_load_n(&numpy_end, __ATOMIC_ACQUIRE) == 0) dl_iterate_phdr(note_numpy, NULL);
  return (uintptr_t)code < __atomic_load_n(&numpy_end, __ATOMIC_ACQUIRE) && (uintptr_t)code >= numpy_start;
}

/* A text that is too long keeps its end. */
static bool append_attribute(struct PythonPlace* place, void* code, const char* name, size_t most_bytes) {
  void* attribute = PyObject_GetAttrString(code, name);
  const char* text = attribute != NULL ? PyUnicode_AsUTF8(attribute) : NULL;
  if (text != NULL) {
    const size_t bytes = strlen(text) + 1;
    const size_t kept = bytes < most_bytes ? bytes : most_bytes;
    memcpy(place->text + place->text_bytes, text + bytes - kept, kept);
    place->text_bytes += kept;
  }
  Py_DecRef(attribute);
  return text != NULL;
}

static bool describe_frame(void* frame, struct PythonPlace* place) {
  enum { NAME_BYTES = 96 };
  void* code = PyFrame_GetCode(frame);
  place->text_bytes = 0;
  place->line = PyFrame_GetLineNumber(frame);
  const bool is_described = append_attribute(place, code, "co_filename", sizeof place->text - NAME_BYTES) &&
                            append_attribute(place, code, "co_name", NAME_BYTES);
  Py_DecRef(code);
  return is_described && place->line > 0;
}

static bool is_users_file(const char* file) {
  return strstr(file, "/site-packages/") == NULL && strstr(file, "/dist-packages/") == NULL &&
         strstr(file, "<frozen ") != file && strstr(file, "<__array_function__") != file;
}

/* The innermost frame of the user's own, or else the innermost outside NumPy. */
static bool find_users_frame(void* thread, struct PythonPlace* place) {
  bool has_place = false;
  struct PythonPlace candidate;
  void* frame = PyThreadState_GetFrame(thread);
  for (int depth = 0; frame != NULL && depth < MOST_FRAMES && describe_frame(frame, &candidate); ++depth) {
    const bool is_users = is_users_file(candidate.text);
    if (is_users || !has_place || strstr(place->text, "/numpy/") != NULL) *place = candidate;
    has_place = true;
    if (is_users) break;
    void* outer = PyFrame_GetBack(frame);
    Py_DecRef(frame);
    frame = outer;
  }
  Py_DecRef(frame);
  return has_place;
}

/* From 3.11 on, asking for a frame allocates it. A collection would then run the program's finalisers. */
static bool ask_interpreter(void* thread, struct PythonPlace* place) {
  if (PyErr_Occurred() != NULL) return false;
  const bool was_collecting = PyGC_Disable != NULL && PyGC_Disable() != 0;
  const bool has_place = find_users_frame(thread, place);
  PyErr_Clear();
  if (was_collecting) PyGC_Enable();
  return has_place;
}

bool find_python_place(const void* caller, bool is_calloc, struct PythonPlace* place) {
  void* (*running_thread)(void) =
      PyThreadState_GetUnchecked != NULL ? PyThreadState_GetUnchecked : thread_state_before_3_13;
  if (PyThreadState_GetFrame == NULL || running_thread == NULL) return false;
  void* thread = PyGILState_GetThisThreadState();
  const bool has_lock = thread != NULL && thread == running_thread();
  if (thread == NULL || !is_in_numpy(caller, has_lock)) return false;
  if (has_lock) return ask_interpreter(thread, place);
  /* For numpy.zeros, NumPy gives the lock up just around calloc, and would itself take it next. */
  if (!is_calloc) return false;
  const int state = PyGILState_Ensure();
  const bool has_place = ask_interpreter(thread, place);
  PyGILState_Release(state);
  return has_place;
}
