// The part of the metastore's protocol that pyspk uses. Only the numbers and the types travel.
// Every call declares five errors, since one that is not declared would look like success.

exception Missing { 1: string message }
exception Taken { 1: string message }
exception Refused { 1: string message }

struct Column { 1: string name, 2: string type, 3: string comment }
struct SerDe { 1: string name, 2: string library, 3: map<string, string> parameters }
struct Order { 1: string column, 2: i32 direction }
struct Skew { 1: list<string> columns, 2: list<list<string>> values }

struct Storage {
  1: list<Column> columns
  2: string location
  3: string input_format
  4: string output_format
  5: bool is_compressed
  6: i32 buckets
  7: SerDe serde
  8: list<string> bucket_columns
  9: list<Order> sort_columns
  10: map<string, string> parameters
  11: Skew skew
  12: bool has_subfolders
}

struct Database {
  1: string name
  2: string comment
  3: string location
  4: map<string, string> parameters
  6: string owner
  7: i32 owner_type
  8: string catalog
}

struct Table {
  1: string name
  2: string database
  3: string owner
  4: i32 created
  5: i32 accessed
  6: i32 retention
  7: Storage storage
  8: list<Column> partition_keys
  9: map<string, string> parameters
  10: string original_text
  11: string expanded_text
  12: string kind
  15: bool is_rewritten
  17: string catalog
  18: i32 owner_type
}

struct Partition {
  1: list<string> values
  2: string database
  3: string table
  4: i32 created
  5: i32 accessed
  6: Storage storage
  7: map<string, string> parameters
  9: string catalog
}

struct Context { 1: map<string, string> properties }
struct Capabilities { 1: list<i32> values }
struct TableRequest { 1: string database, 2: string name, 3: Capabilities capabilities }
struct TableResult { 1: Table table }
struct TablesRequest { 1: string database, 2: list<string> names, 3: Capabilities capabilities }
struct TablesResult { 1: list<Table> tables }
struct PartitionsRequest { 1: string database, 2: string table, 3: list<Partition> partitions, 4: bool if_not_exists, 5: bool has_result }
struct PartitionsResult { 1: list<Partition> partitions }

service Metastore {
  list<string> set_ugi(1: string user, 2: list<string> groups)
    throws (1: Refused a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)

  list<string> get_all_databases()
    throws (1: Refused a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)
  Database get_database(1: string name)
    throws (1: Missing a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)
  void create_database(1: Database database)
    throws (1: Taken a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)
  void alter_database(1: string name, 2: Database database)
    throws (1: Refused a, 2: Missing b, 3: Refused c, 4: Refused d, 5: Refused e)
  void drop_database(1: string name, 2: bool deletes_data, 3: bool cascades)
    throws (1: Missing a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)

  list<string> get_all_tables(1: string database)
    throws (1: Refused a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)
  TableResult get_table_req(1: TableRequest request)
    throws (1: Refused a, 2: Missing b, 3: Refused c, 4: Refused d, 5: Refused e)
  TablesResult get_table_objects_by_name_req(1: TablesRequest request)
    throws (1: Refused a, 2: Refused b, 3: Missing c, 4: Refused d, 5: Refused e)
  void create_table(1: Table table)
    throws (1: Taken a, 2: Refused b, 3: Refused c, 4: Missing d, 5: Refused e)
  void alter_table_with_environment_context(1: string database, 2: string name, 3: Table table, 4: Context context)
    throws (1: Refused a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)
  void drop_table(1: string database, 2: string name, 3: bool deletes_data)
    throws (1: Missing a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)

  list<string> get_partition_names(1: string database, 2: string table, 3: i16 most)
    throws (1: Refused a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)
  list<string> get_partition_names_ps(1: string database, 2: string table, 3: list<string> values, 4: i16 most)
    throws (1: Refused a, 2: Missing b, 3: Refused c, 4: Refused d, 5: Refused e)
  list<Partition> get_partitions_by_names(1: string database, 2: string table, 3: list<string> names)
    throws (1: Refused a, 2: Missing b, 3: Refused c, 4: Refused d, 5: Refused e)
  PartitionsResult add_partitions_req(1: PartitionsRequest request)
    throws (1: Refused a, 2: Taken b, 3: Refused c, 4: Refused d, 5: Refused e)
  void alter_partitions_with_environment_context(1: string database, 2: string table, 3: list<Partition> partitions, 4: Context context)
    throws (1: Refused a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)
  bool drop_partition(1: string database, 2: string table, 3: list<string> values, 4: bool deletes_data)
    throws (1: Missing a, 2: Refused b, 3: Refused c, 4: Refused d, 5: Refused e)
}
