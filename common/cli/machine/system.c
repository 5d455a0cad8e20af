#include "cli/machine/system.h"

#include <limits.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

bool system_read_line(char *text, size_t size, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    FILE *file = fopen(path, "r");
    bool found = file && fgets(text, (int)size, file);
    text[found ? strcspn(text, "\n") : 0] = '\0';
    if (file) fclose(file);
    return found;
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

bool system_random(void *buffer, size_t bytes) { return getrandom(buffer, bytes, 0) == (ssize_t)bytes; }

bool system_same_file(const char *first, const char *second) {
    struct stat a;
    struct stat b;
    return !stat(first, &a) && !stat(second, &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

/* Linux refuses a set that is too small for all its CPUs, of which it allows 8,192. */
typedef cpu_set_t wide_cpu_set[8192 / CPU_SETSIZE];

void system_affinity(cpu_mask *mask) {
    *mask = (cpu_mask){0};
    wide_cpu_set set;
    if (sched_getaffinity(0, sizeof set, set)) return;
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S((size_t)cpu, sizeof set, set)) mask_add(mask, cpu);
}

bool system_bind(int cpu) {
    wide_cpu_set set;
    CPU_ZERO_S(sizeof set, set);
    CPU_SET_S((size_t)cpu, sizeof set, set);
    return !sched_setaffinity(0, sizeof set, set);
}
