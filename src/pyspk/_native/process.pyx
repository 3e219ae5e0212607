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
    """
    void kill_when_orphaned()


def die_with_parent(parent):
    """On Linux, have this process killed when `parent` ends, even in the middle of a user's endless loop."""
    kill_when_orphaned()
    if os.getppid() != parent:
        os._exit(1)
