#include "cli/machine/system.h"

#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/fatal.h"

bool system_read_line(char *text, size_t size, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "r");
    bool is_read = file && fgets(text, (int)size, file);
    text[is_read ? strcspn(text, "\n") : 0] = '\0';
    if (file) fclose(file);
    return is_read;
}

void system_read_field(char *text, size_t size, const char *path, const char *name) {
    *text = '\0';
    FILE *file = fopen(path, "r");
    if (!file) return;
    char line[256];
    while (!*text && fgets(line, sizeof line, file)) {
        const char *value = strchr(line, ':');
        if (!value || strncmp(line, name, strlen(name)) != 0) continue;
        value += 1 + strspn(value + 1, " \t");
        snprintf(text, size, "%.*s", (int)strcspn(value, "\n"), value);
    }
    fclose(file);
}

/* cgroup v2 keeps "QUOTA PERIOD" or "max PERIOD" in one file. v1 has two files, with -1 for no limit. */
static double quota_of_group(const char *root, const char *group, bool unified) {
    char quota[64];
    char period[64];
    if (unified) {
        system_read_line(quota, sizeof quota, "%s/sys/fs/cgroup%s/cpu.max", root, group);
        snprintf(period, sizeof period, "%s", quota + strcspn(quota, " "));
    } else {
        system_read_line(quota, sizeof quota, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_quota_us", root, group);
        system_read_line(period, sizeof period, "%s/sys/fs/cgroup/cpu%s/cpu.cfs_period_us", root, group);
    }
    double length = strtod(period, NULL);
    return length > 0 ? strtod(quota, NULL) / length : 0;
}

double system_cpu_quota(const char *root) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "r");
    if (!file) return 0;
    double tightest = 0;
    while (fgets(line, sizeof line, file)) { /* ID:CONTROLLERS:/PATH */
        line[strcspn(line, "\n")] = '\0';
        char *group = strstr(line, ":/");
        bool unified = !strncmp(line, "0::", 3);
        if (!group || !(unified || strstr(line, ":cpu:") || strstr(line, ":cpu,") || strstr(line, ",cpu:"))) continue;
        group++;
        for (char *end = group + strlen(group); end; end = strrchr(group, '/')) { /* the group, then each ancestor */
            *end = '\0';
            double quota = quota_of_group(root, group, unified);
            if (quota > 0 && (tightest == 0 || quota < tightest)) tightest = quota;
        }
    }
    fclose(file);
    return tightest;
}

void system_host_name(char name[HOST_NAME_BYTES]) {
    memset(name, 0, HOST_NAME_BYTES);
    gethostname(name, HOST_NAME_BYTES - 1);
}

void system_governor(char *text, size_t size, int cpu) {
    system_read_line(text, size, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_governor", cpu);
}

uint64_t system_peak_memory_kb(void) {
    char text[32];
    system_read_field(text, sizeof text, "/proc/self/status", "VmHWM");
    return strtoull(text, NULL, 10);
}

void system_random(void *buffer, size_t bytes) {
    for (size_t done = 0; done < bytes;) { /* a signal can cut a request short */
        ssize_t count = getrandom((char *)buffer + done, bytes - done, 0);
        if (count < 0 && errno != EINTR) fatal("the system gives no random bytes");
        done += count > 0 ? (size_t)count : 0;
    }
}

/* Linux refuses a set that is too small for all its CPUs, of which it allows 8,192. */
typedef cpu_set_t wide_cpu_set[8192 / CPU_SETSIZE];

static bool add_affinity(pid_t thread, cpu_mask *mask) {
    wide_cpu_set set;
    if (sched_getaffinity(thread, sizeof set, set)) return false;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S((size_t)cpu, sizeof set, set)) mask_add(mask, cpu);
    return true;
}

static bool set_affinity(pid_t thread, cpu_mask *mask) {
    wide_cpu_set set;
    CPU_ZERO_S(sizeof set, set);
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (mask_has(mask, cpu)) CPU_SET_S((size_t)cpu, sizeof set, set);
    return !sched_setaffinity(thread, sizeof set, set);
}

static void for_each_thread(bool (*apply)(pid_t thread, cpu_mask *mask), cpu_mask *mask) {
    glob_t threads;
    if (glob("/proc/self/task/*", 0, NULL, &threads)) return;
    for (size_t i = 0; i < threads.gl_pathc; i++)
        apply((pid_t)strtol(strrchr(threads.gl_pathv[i], '/') + 1, NULL, 10), mask);
    globfree(&threads);
}

void system_affinity(cpu_mask *mask) {
    *mask = (cpu_mask){0};
    add_affinity(0, mask);
}

void system_affinity_of_all(cpu_mask *mask) {
    system_affinity(mask);
    for_each_thread(add_affinity, mask);
}

bool system_bind(int cpu) {
    cpu_mask one = {0};
    mask_add(&one, cpu);
    return set_affinity(0, &one);
}

void system_bind_all(const cpu_mask *mask) {
    cpu_mask copy = *mask;
    for_each_thread(set_affinity, &copy);
}

int system_local_rank(void) {
    /* Slurm's comes last, since another launcher's ranks inherit it from the step that started that launcher. */
    static const char *const names[] = {"OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID",
                                        "PALS_LOCAL_RANKID",          "FLUX_TASK_LOCAL_ID",        "SLURM_LOCALID"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value) return (int)strtol(value, NULL, 10);
    }
    return -1;
}
