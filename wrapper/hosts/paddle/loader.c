/* The file that Paddle finds in CUSTOM_DEVICE_ROOT. It hands a plugin to pdplug's adapter.
 *
 * Each plugin has a copy of it, NAME.so, with NAME.txt beside that:
 *
 *   adapter = /opt/pdplug/lib/pdplug/paddle/adapter.so
 *   plugin = ../pdplug_acme/libpdplug_acme.so
 *
 * A relative path starts from their folder, and other lines are ignored. Copies in vendors' wheels
 * can never be mended, so all other work is the adapter's. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#endif
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* `pdplug paddle-folder` knows a copy of the loader by this text. */
static const char kSpeaker[] = "pdplug's loader for Paddle";

static void report(const char* self, const char* subject, const char* cause, const char* remedy) {
  fprintf(stderr, "%s: %s is skipped: %s: %s; %s\n", kSpeaker, self, subject, cause, remedy);
}

/* Editors add blanks, carriage returns and UTF-8's byte order mark. */
static char* trimmed(char* text) {
  if (strncmp(text, "\xEF\xBB\xBF", 3) == 0) text += 3;
  size_t length = strlen(text);
  while (length > 0 && strchr(" \t\r\n", text[length - 1])) text[--length] = '\0';
  return text + strspn(text, " \t");
}

/* The path of the first line "KEY = PATH", or NULL. The caller frees it. */
static char* read_path(FILE* file, const char* key, const char* folder) {
  char *line = NULL, *path = NULL;
  size_t capacity = 0;
  if (fseek(file, 0, SEEK_SET) != 0) return NULL;
  while (!path && getline(&line, &capacity, file) >= 0) {
    char* equals = strchr(line, '=');
    if (!equals) continue;
    *equals = '\0';
    const char* value = trimmed(equals + 1);
    if (strcmp(trimmed(line), key) != 0 || *value == '\0') continue;
    if (*value == '/') {
      path = strdup(value);
    } else if (asprintf(&path, "%s/%s", folder, value) < 0) {
      path = NULL;
    }
  }
  free(line);
  return path;
}

static void call_adapter(const char* self, const char* adapter, const char* plugin, void* params) {
  void* library = dlopen(adapter, RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, "pdplug_paddle_load") : NULL;
  if (entry) {
    ((void (*)(void*, const char*))entry)(params, plugin);
  } else {
    report(self, "the pdplug runtime cannot be opened", dlerror(),
           "install pdplug beside the plugin's wheel, or if pdplug has moved, run `pdplug "
           "paddle-folder` again");
  }
}

static void load(const char* self, const char* folder, const char* paths, void* params) {
  const char* remedy = "run `pdplug paddle-folder` again, or install the plugin's wheel again";
  FILE* file = fopen(paths, "re");
  if (!file) {
    report(self, paths, strerror(errno), remedy);
    return;
  }
  char* adapter = read_path(file, "adapter", folder);
  char* plugin = read_path(file, "plugin", folder);
  fclose(file);
  if (adapter && plugin) {
    call_adapter(self, adapter, plugin, params);
  } else {
    report(self, paths, "it needs the lines 'adapter = PATH' and 'plugin = PATH', in UTF-8",
           remedy);
  }
  free(adapter);
  free(plugin);
}

/* A failure leaves `params` untouched, and Paddle then carries on without the device. */
__attribute__((visibility("default"))) void InitPlugin(void* params) {
  Dl_info self;
  if (!dladdr(kSpeaker, &self)) return;
  /* Paddle opens "FOLDER/NAME.so". That file may be a link into an installer's cache, so only the
   * folder's links are followed. */
  const char* path = self.dli_fname;
  const char* slash = strrchr(path, '/');
  const char* suffix = slash ? strrchr(slash, '.') : NULL;
  if (!suffix) return;
  char* given_folder = strndup(path, (size_t)(slash + 1 - path));
  char* folder = given_folder ? realpath(given_folder, NULL) : NULL;
  char* paths = NULL;
  if (folder && asprintf(&paths, "%.*s.txt", (int)(suffix - path), path) >= 0) {
    load(path, folder, paths, params);
    free(paths);
  }
  free(folder);
  free(given_folder);
}
