#ifdef HAVE_CRYPTO
#include "cli/rsa/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_same(const struct stat *a, const struct stat *b) {
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool output_is_same_file(const char *path, const char *other) {
    struct stat first;
    struct stat second;
    return !stat(path, &first) && S_ISREG(first.st_mode) && !stat(other, &second) && is_same(&first, &second);
}

/* Says whether this process has the file open, as with /dev/stdout. The shell may have opened it for appending. */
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

enum { DRAFT_NAME_BYTES = PATH_MAX + 16 };

/* Makes a private file beside the target. */
static int open_draft(const output *target, char name[DRAFT_NAME_BYTES]) {
    char copy[PATH_MAX];
    memcpy(copy, target->path, sizeof copy);
    snprintf(name, DRAFT_NAME_BYTES, "%s/.draft-XXXXXX", dirname(copy));
    return mkstemp(name);
}

static mode_t usual_mode(void) {
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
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
    target->mode = exists ? existing.st_mode & 0777 : usual_mode();
    char draft[DRAFT_NAME_BYTES];
    int descriptor = target->is_stream ? open(path, O_WRONLY | O_APPEND) : open_draft(target, draft);
    if (descriptor < 0) return false;
    if (!target->is_stream) unlink(draft); /* while it has no name, not even a kill leaves part of a secret behind */
    target->file = fdopen(descriptor, "wb");
    return target->file != NULL;
}

static bool copy_file(int to, int from) {
    off_t offset = 0;
    ssize_t count = 1;
    while (count > 0) count = sendfile(to, from, &offset, 1 << 30);
    return count == 0 && !fsync(to);
}

/* An empty file takes the name first, so that a file which has appeared meanwhile is not replaced. */
static bool claim_name(const output *target) {
    if (target->rules & FILE_MAY_REPLACE) return true;
    int holder = open(target->path, O_CREAT | O_EXCL | O_WRONLY, 0600);
    return holder >= 0 && !close(holder);
}

bool output_commit(output *target) {
    if (fflush(target->file) || ferror(target->file)) return false;
    if (target->is_stream) return true;
    char draft[DRAFT_NAME_BYTES];
    int named = open_draft(target, draft);
    if (named < 0) return false;
    if (!(target->rules & FILE_PRIVATE)) fchmod(named, target->mode);
    bool is_whole = copy_file(named, fileno(target->file));
    if (!close(named) && is_whole && claim_name(target) && !rename(draft, target->path)) return true;
    int cause = errno;
    unlink(draft);
    errno = cause;
    return false;
}

void output_close(output *target) {
    if (target->file) fclose(target->file);
}
#endif
