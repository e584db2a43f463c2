db_clients:
  shop: {db_type: postgres, sql_file: shop.sql}
