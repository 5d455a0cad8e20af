#include "cli/rsa/output.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/machine/system.h"

/* Without a name where the file system allows it, so that not even a kill leaves part of a file. */
static int open_draft(output *target, mode_t mode) {
    char folder[PATH_MAX];
    unsigned long long unique = 0; /* a process may have two drafts, and other hosts may share the folder */
    if (!system_random(&unique, sizeof unique)) return -1;
    memcpy(folder, target->path, sizeof folder);
    snprintf(target->draft, sizeof target->draft, "%s/.draft-%llx", dirname(folder), unique);
    memcpy(folder, target->path, sizeof folder);
    int descriptor = access("/proc/self/fd", F_OK) ? -1 : open(dirname(folder), O_TMPFILE | O_WRONLY, mode);
    if (descriptor >= 0) return descriptor;
    descriptor = open(target->draft, O_CREAT | O_EXCL | O_WRONLY, mode);
    target->is_named = descriptor >= 0;
    return descriptor;
}

bool output_open(output *target, const char *path, bool is_secret) {
    *target = (output){.is_secret = is_secret};
    struct stat existing;
    if (is_secret && !lstat(path, &existing)) {
        errno = EEXIST;
        return false;
    }
    bool exists = !stat(path, &existing);
    target->is_stream = exists && (!S_ISREG(existing.st_mode) || !strcmp(path, "/dev/stdout"));
    if (!realpath(path, target->path)) snprintf(target->path, sizeof target->path, "%s", path);
    mode_t mode = is_secret ? 0600 : exists ? existing.st_mode & 0777 : 0666;
    int descriptor = target->is_stream ? open(path, O_WRONLY | O_APPEND) : open_draft(target, mode);
    target->file = descriptor < 0 ? NULL : fdopen(descriptor, "wb");
    return target->file != NULL;
}

bool output_commit(output *target) {
    if (fflush(target->file) || ferror(target->file)) return false;
    if (target->is_stream) return true;
    if (fsync(fileno(target->file))) return false;
    char unnamed[64];
    snprintf(unnamed, sizeof unnamed, "/proc/self/fd/%d", fileno(target->file));
    if (!target->is_named && linkat(AT_FDCWD, unnamed, AT_FDCWD, target->draft, AT_SYMLINK_FOLLOW)) return false;
    target->is_named = true;
    if (!target->is_secret) return !rename(target->draft, target->path);
    if (!link(target->draft, target->path)) return true;
    /* FAT and some shared folders have no links. A new empty file then holds the name. */
    int holder = open(target->path, O_CREAT | O_EXCL | O_WRONLY, 0600);
    return holder >= 0 && !close(holder) && !rename(target->draft, target->path);
}

void output_close(output *target) {
    if (target->file) fclose(target->file);
    if (target->is_named) unlink(target->draft);
}
