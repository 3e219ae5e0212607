"""What only C can ask of the operating system."""

import os

cdef extern from *:
    """
    #ifdef __linux__
    #include <signal.h>
    #include <sys/prctl.h>
    static void kill_when_orphaned(void) { prctl(PR_SET_PDEATHSIG, SIGKILL); }
    #else
    static void kill_when_orphaned(void) {}
    #endif

    #ifdef __GLIBC__
    #include <malloc.h>
    static void keep_freed_memory(void) { mallopt(M_MMAP_THRESHOLD, 8 << 20); mallopt(M_TRIM_THRESHOLD, 24 << 20); }
    #else
    static void keep_freed_memory(void) {}
    #endif
    """
    void kill_when_orphaned()
    void keep_freed_memory()


def reuse_freed_memory():
    """By default glibc hands each batch's memory back to the kernel, and pays page faults for the next."""
    keep_freed_memory()


def die_with_parent(parent):
    """On Linux, have this process killed when `parent` ends, even in the middle of a user's endless loop."""
    kill_when_orphaned()
    if os.getppid() != parent:
        os._exit(1)
