/* Sizes that the tensor family's pivot search shares with its launcher. */
#define PIVOT_MOST_GROUPS 64
#define PIVOT_UPDATE_THREADS 512
#define PIVOT_LETTERS(groups, parts) ((groups) * (parts) * (32 + 2)) /* for one column */
