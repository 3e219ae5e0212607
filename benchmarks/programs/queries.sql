-- takings
select tender, is_returned, count(*), sum(units * price * (1 - rebate)), avg(units), max(price)
from sales group by all;

-- december_rebates
select sum(units * price * rebate) from sales where day >= date '2024-12-01' and units > 4 and not is_returned;

-- margins
select region, aisle, sum(units * (price - cost))
from sales join products using (product) join stores using (store)
where quarter(day) = 2 group by all;

-- local_shoppers
select tier, count(*), sum(price)
from sales join customers c using (customer) join stores s using (store)
where c.town = s.town and born > 1970 group by tier;

-- largest_receipts
select receipt, name, total
from (select receipt, customer, sum(units * price) total from sales group by all) join customers using (customer)
order by total desc, receipt limit 50;

-- lapsed
select tier, born div 10, count(*) from customers c
where not exists (select 1 from sales s where s.customer = c.customer and day > date '2024-09-30') group by all;

-- overpriced
select maker, count(*) from sales s join products p using (product)
where aisle = 'aisle7' and price > (select 1.8 * avg(price) from sales where product = p.product) group by maker;

-- reach
select aisle, count(distinct customer) from sales join products using (product) where title like '%the%' group by aisle;

-- visits
select visits, count(*)
from (select customer, count(distinct receipt) visits from customers left join sales using (customer) group by customer)
group by visits;

-- best_sellers
select * from (
    select aisle, product, sum(units), rank() over (partition by aisle order by sum(units) desc) place
    from sales join products using (product) group by aisle, product)
where place <= 3;

-- returned_together
select a.tender, count(*) from sales a join sales b on a.receipt = b.receipt and a.product < b.product
where a.is_returned and b.rebate > 0.1 group by a.tender;

-- calendar
select region, month(day), sum(price) filter (where is_returned) / sum(price)
from sales join stores using (store) group by rollup (region, month(day));
