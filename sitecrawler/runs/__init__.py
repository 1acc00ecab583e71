"""One run of a spider: the parts that its Scrapy components share, from opening to the summary."""
