/* A library whose constructor waits for the pool. */
void while_loading(void);

__attribute__((constructor)) static void on_load(void) { while_loading(); }
