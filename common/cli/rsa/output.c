#ifdef HAVE_CRYPTO
#include "cli/rsa/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/machine/system.h"

static bool is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool output_is_same_file(const char *path, const char *other) {
    struct stat first;
    struct stat second;
    return !stat(path, &first) && S_ISREG(first.st_mode) && !stat(other, &second) && is_same(&first, &second);
}

/* As /dev/stdout and /dev/fd/3 are. The shell may have opened it for appending. */
static bool is_open_already(const struct stat *existing) {
    glob_t descriptors;
    bool found = false;
    if (glob("/proc/self/fd/*", 0, NULL, &descriptors)) return false;
    for (size_t i = 0; i < descriptors.gl_pathc; i++) {
        struct stat opened;
        int flags = fcntl((int)strtol(basename(descriptors.gl_pathv[i]), NULL, 10), F_GETFL);
        found |=
            !stat(descriptors.gl_pathv[i], &opened) && is_same(existing, &opened) && (flags & O_ACCMODE) != O_RDONLY;
    }
    globfree(&descriptors);
    return found;
}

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

bool output_open(output *target, const char *path, int rules) {
    *target = (output){.rules = rules};
    struct stat existing;
    bool exists = !stat(path, &existing);
    bool is_stream = exists && (!S_ISREG(existing.st_mode) || is_open_already(&existing));
    target->is_stream = is_stream && rules & FILE_MAY_STREAM;
    if (!target->is_stream && !(rules & FILE_MAY_REPLACE) && !lstat(path, &(struct stat){0})) {
        errno = EEXIST;
        return false;
    }
    if (!realpath(path, target->path)) snprintf(target->path, sizeof target->path, "%s", path);
    mode_t mode = rules & FILE_PRIVATE ? 0600 : exists ? existing.st_mode & 0777 : 0666;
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
    if (target->rules & FILE_MAY_REPLACE) return !rename(target->draft, target->path);
    if (!link(target->draft, target->path)) return true;
    /* FAT and some shared folders have no links. A new empty file then holds the name. */
    int holder = open(target->path, O_CREAT | O_EXCL | O_WRONLY, 0600);
    return holder >= 0 && !close(holder) && !rename(target->draft, target->path);
}

void output_close(output *target) {
    if (target->file) fclose(target->file);
    if (target->is_named) unlink(target->draft);
}
#endif
